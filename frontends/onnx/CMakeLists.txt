onnx2ir_library(onnx2ir_frontend FOLDERS .)
target_link_libraries(onnx2ir_frontend PUBLIC onnx2ir_ir PRIVATE onnx_messages)
