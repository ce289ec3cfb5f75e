find_package(GTest REQUIRED)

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
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

onnx2ir_unit_tests(ir onnx2ir_xml)
onnx2ir_unit_tests(runtime onnx2ir_runtime)
onnx2ir_unit_tests(frontends onnx2ir_frontend onnx_messages)
onnx2ir_unit_tests(mapping onnx2ir_mapping)
onnx2ir_unit_tests(converter onnx2ir_converter)
