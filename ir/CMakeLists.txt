onnx2ir_library(onnx2ir_ir FOLDERS . layers)
target_link_libraries(onnx2ir_ir PUBLIC fmt::fmt Threads::Threads)

onnx2ir_library(onnx2ir_xml FOLDERS xml xml/classic xml/v11)
target_link_libraries(onnx2ir_xml PUBLIC onnx2ir_ir PRIVATE pugixml::pugixml)
