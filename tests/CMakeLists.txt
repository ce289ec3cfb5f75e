find_package(GTest REQUIRED)

add_custom_target(unit_tests)

# One program per source folder, linked against that folder's library alone.
function(onnx2ir_unit_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gtest_main)
  # Optimising the tests themselves would only slow the build.
  target_compile_options(${folder}_tests PRIVATE -O0)
  if(NOT folder STREQUAL "support")
    onnx2ir_precompile(${folder}_tests ${PROJECT_SOURCE_DIR}/ir/builder.hpp <gtest/gtest.h>)
  endif()
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  add_dependencies(unit_tests ${folder}_tests)
endfunction()

onnx2ir_unit_tests(support onnx2ir_support)
onnx2ir_unit_tests(ir onnx2ir_xml)
onnx2ir_unit_tests(runtime onnx2ir_runtime)
onnx2ir_unit_tests(frontends onnx2ir_frontend onnx_messages)
onnx2ir_unit_tests(mapping onnx2ir_mapping)
onnx2ir_unit_tests(converter onnx2ir_converter)

# Without libFuzzer these are only compiled, which keeps them from going stale.
function(onnx2ir_fuzzer name library)
  if(ONNX2IR_SANITIZE MATCHES "fuzzer")
    add_executable(${name} fuzz/${name}.cpp)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT fuzz/${name}.cpp)
  endif()
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

onnx2ir_fuzzer(onnx_fuzzer onnx2ir_converter)
onnx2ir_fuzzer(ir_fuzzer onnx2ir_xml)
onnx2ir_fuzzer(npy_fuzzer onnx2ir_runtime)
