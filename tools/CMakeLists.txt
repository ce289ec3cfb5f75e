onnx2ir_library(onnx2ir_tools COLD FOLDERS . coverage crop inspect simplify verify USES onnx2ir_converter)
target_link_libraries(onnx2ir_tools PRIVATE nlohmann_json::nlohmann_json)
