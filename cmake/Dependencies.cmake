find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
if(ONNX2IR_RUNTIME_ONLY)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Optional, and for the program alone: it takes a third off the time for graphs of very many nodes.
add_library(fast_allocator INTERFACE)
find_package(mimalloc QUIET)
if(TARGET mimalloc AND NOT ONNX2IR_SANITIZE)
  target_link_libraries(fast_allocator INTERFACE mimalloc)
endif()

# Current protobuf ships a CMake package; Debian's is found by CMake's own module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(ONNX REQUIRED)

# Only the messages: an older ONNX's checker and schemas would reject newer models, which its messages still parse.
add_library(onnx_messages INTERFACE)
if(TARGET ONNX::onnx_proto)
  target_link_libraries(onnx_messages INTERFACE ONNX::onnx_proto protobuf::libprotobuf)
else()
  target_link_libraries(onnx_messages INTERFACE onnx_proto protobuf::libprotobuf)
endif()
