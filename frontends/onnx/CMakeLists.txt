# ONNX's messages alone, compiled for protobuf's lite library. ONNX's own library needs the full one, which takes longer
# to load than a small model takes to convert, and an older ONNX's checker would reject newer models.
cmake_path(GET ONNX_PROTO PARENT_PATH proto_folder)
add_custom_command(OUTPUT onnx.pb.cc onnx.pb.h DEPENDS ${ONNX_PROTO} VERBATIM
  COMMAND ${PROTOC} --cpp_out=lite:. --proto_path=${proto_folder} ${ONNX_PROTO})
add_library(onnx_messages STATIC onnx.pb.cc)
target_compile_options(onnx_messages PRIVATE -w $<$<CONFIG:Release>:-O1> -ffunction-sections)
target_include_directories(onnx_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(onnx_messages PUBLIC protobuf::libprotobuf-lite)

onnx2ir_library(onnx2ir_frontend USES onnx2ir_ir)
target_link_libraries(onnx2ir_frontend PRIVATE onnx_messages)
