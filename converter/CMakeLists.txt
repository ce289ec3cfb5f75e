onnx2ir_library(onnx2ir_converter FOLDERS . edit report weights crop simplify verify passes lower lower/classic lower/v11)
target_link_libraries(onnx2ir_converter PUBLIC onnx2ir_mapping onnx2ir_runtime PRIVATE nlohmann_json::nlohmann_json)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(onnx2ir ${cli_sources})
target_link_libraries(onnx2ir PRIVATE onnx2ir_converter CLI11::CLI11 fast_allocator)
onnx2ir_precompile(onnx2ir)
set_source_files_properties(cli/command.cpp library/library.cpp
  PROPERTIES COMPILE_DEFINITIONS ONNX2IR_VERSION="${PROJECT_VERSION}")
# With --fp16 every weight passes through it, so it is optimised even in a debug build.
set_source_files_properties(weights/survey.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

# The public API, which the shared library and the Python module both hold.
add_library(onnx2ir_api OBJECT library/library.cpp)
target_include_directories(onnx2ir_api PUBLIC include)
target_link_libraries(onnx2ir_api PUBLIC onnx2ir_converter)

add_library(onnx2ir_library SHARED)
target_link_libraries(onnx2ir_library PRIVATE onnx2ir_api)
target_include_directories(onnx2ir_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(onnx2ir_library INTERFACE cxx_std_20)
target_link_options(onnx2ir_library PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
set_target_properties(onnx2ir_library PROPERTIES
  OUTPUT_NAME onnx2ir EXPORT_NAME convert VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Dependencies from outside the system's folders, such as a conda environment's, stay findable.
set_target_properties(onnx2ir onnx2ir_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS onnx2ir onnx2ir_library EXPORT onnx2ir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
