# The public API, which the shared library and the Python module both hold.
add_library(onnx2ir_api OBJECT)
onnx2ir_sources(onnx2ir_api COLD USES onnx2ir_tools)
target_include_directories(onnx2ir_api PUBLIC include)
target_compile_definitions(onnx2ir_api PRIVATE ONNX2IR_BUILDING_LIBRARY)
set_source_files_properties(library.cpp PROPERTIES COMPILE_DEFINITIONS ONNX2IR_VERSION="${PROJECT_VERSION}")

add_library(onnx2ir_library SHARED)
target_link_libraries(onnx2ir_library PRIVATE onnx2ir_api)
target_include_directories(onnx2ir_library INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
target_compile_features(onnx2ir_library INTERFACE cxx_std_20)
target_link_options(onnx2ir_library PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
# The structs of the API grow with the minor version, so programs are then compiled again.
set_target_properties(onnx2ir_library PROPERTIES
  OUTPUT_NAME onnx2ir EXPORT_NAME convert VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS onnx2ir_library EXPORT onnx2ir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
