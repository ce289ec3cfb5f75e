onnx2ir_library(onnx2ir_mapping FOLDERS . ops USES onnx2ir_frontend)
onnx2ir_precompile(onnx2ir_mapping ${CMAKE_CURRENT_SOURCE_DIR}/table.hpp)
