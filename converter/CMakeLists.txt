onnx2ir_library(onnx2ir_converter FOLDERS . crop simplify verify passes lower lower/classic lower/v11)
target_link_libraries(onnx2ir_converter PUBLIC onnx2ir_mapping onnx2ir_runtime)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(onnx2ir ${cli_sources})
target_link_libraries(onnx2ir PRIVATE onnx2ir_converter CLI11::CLI11)
set_source_files_properties(cli/command.cpp PROPERTIES COMPILE_DEFINITIONS ONNX2IR_VERSION="${PROJECT_VERSION}")

install(TARGETS onnx2ir EXPORT onnx2ir)
