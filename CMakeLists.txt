cmake_minimum_required(VERSION 3.22)
project(onnx2ir VERSION 0.1.0 DESCRIPTION "Converts ONNX models to OpenVINO IR" LANGUAGES CXX)

option(ONNX2IR_BUILD_TESTS "Build the unit tests" OFF)
option(ONNX2IR_RUNTIME_ONLY "Build the runtime library alone, which needs only fmt and pugixml" OFF)
option(ONNX2IR_WERROR "Treat compiler warnings as errors" OFF)
set(ONNX2IR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

# One library per folder, so that a dependency in the wrong direction fails to link.
add_subdirectory(ir)
add_subdirectory(runtime)
if(ONNX2IR_RUNTIME_ONLY)
  return()
endif()
add_subdirectory(frontends/onnx)
add_subdirectory(mapping)
add_subdirectory(converter)
include(cmake/Install.cmake)

if(ONNX2IR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
