onnx2ir_library(onnx2ir_ir OWN_HEADER FOLDERS . layers USES onnx2ir_support)

onnx2ir_library(onnx2ir_xml FOLDERS xml xml/classic xml/opset USES onnx2ir_ir)
target_link_libraries(onnx2ir_xml PRIVATE pugixml::pugixml)
