onnx2ir_library(onnx2ir_runtime OWN_HEADER FOLDERS . kernels helpers USES onnx2ir_xml)
target_include_directories(onnx2ir_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Eigen is headers alone, and only its Fourier transform is used.
target_link_libraries(onnx2ir_runtime PRIVATE Eigen3::Eigen)
# The plain name belongs to the self-contained library.
set_target_properties(onnx2ir_runtime PROPERTIES OUTPUT_NAME onnx2ir_kernels OPTIMIZE_DEPENDENCIES ON)

# Folded constants must not depend on whether the processor fuses a multiplication and an addition.
set(kernel_options -ffp-contract=off -fno-math-errno -fno-trapping-math)
# Loops that are vectorised, but not unrolled and duplicated as -O3 would.
set(compact_loops -O2 -ftree-vectorize "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")
target_compile_options(onnx2ir_runtime PRIVATE ${kernel_options} "$<$<CONFIG:Release>:${compact_loops}>")

# Gives runtime sources options of their own, in the calling directory. That takes them out of a unity build.
function(onnx2ir_compile_apart files options)
  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
  set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Whole networks pass through these, so they are optimised even in a debug build.
set(product_sources kernels/convolution_kernel.cpp helpers/gemm.cpp)
set(common_sources kernels/activation_kernel.cpp kernels/eltwise_kernel.cpp kernels/mat_mul_kernel.cpp
  kernels/pooling_kernel.cpp kernels/reduce_kernel.cpp helpers/convert.cpp helpers/movement.cpp)
onnx2ir_compile_apart("${product_sources}" "${compact_loops};-ffp-contract=fast")
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  onnx2ir_compile_apart("${common_sources}" "${compact_loops}")
endif()

add_subdirectory(cmake)
