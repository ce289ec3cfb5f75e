# A project outside onnx2ir, which tests build against an installed copy.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(onnx2ir 0.1 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE onnx2ir::convert)
