# A project outside onnx2ir, which tests build against an installed copy.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(onnx2ir 0.1 REQUIRED)
foreach(program consumer tools_consumer)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE onnx2ir::convert)
endforeach()
