onnx2ir_library(onnx2ir_runtime FOLDERS . kernels)
target_link_libraries(onnx2ir_runtime PUBLIC onnx2ir_xml PRIVATE Eigen3::Eigen)
