onnx2ir_library(onnx2ir_support)
target_link_libraries(onnx2ir_support PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
