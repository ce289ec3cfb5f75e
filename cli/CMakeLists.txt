add_executable(onnx2ir)
onnx2ir_sources(onnx2ir USES onnx2ir_tools)
target_link_libraries(onnx2ir PRIVATE CLI11::CLI11 fast_allocator)
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS ONNX2IR_VERSION="${PROJECT_VERSION}")

# Dependencies from outside the system's folders, such as a conda environment's, stay findable.
set_target_properties(onnx2ir PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS onnx2ir EXPORT onnx2ir)
