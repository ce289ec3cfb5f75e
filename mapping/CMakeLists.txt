onnx2ir_library(onnx2ir_mapping COLD FOLDERS . ops USES onnx2ir_frontend)
