onnx2ir_library(onnx2ir_mapping FOLDERS . ops)
target_link_libraries(onnx2ir_mapping PUBLIC onnx2ir_frontend)
onnx2ir_precompile(onnx2ir_mapping ${CMAKE_CURRENT_SOURCE_DIR}/table.hpp)
