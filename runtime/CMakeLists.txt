onnx2ir_library(onnx2ir_runtime OWN_HEADER FOLDERS . kernels helpers USES onnx2ir_xml)
target_include_directories(onnx2ir_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# The plain name belongs to the self-contained library.
set_target_properties(onnx2ir_runtime PROPERTIES OUTPUT_NAME onnx2ir_kernels OPTIMIZE_DEPENDENCIES ON)
# Folded constants must not depend on whether the processor fuses a multiplication and an addition.
set(kernel_options -ffp-contract=off -fno-math-errno -fno-trapping-math $<$<CONFIG:Release>:-O3>)
# At -O3, GCC 12 sees an overflow inside fmt 9 that cannot happen.
list(APPEND kernel_options $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
target_compile_options(onnx2ir_runtime PRIVATE ${kernel_options})

# Whole networks pass through these, so they are optimised even in a debug build. Few cropped libraries are without
# them, so their loops are vectorised, but not unrolled and duplicated as -O3 would.
set(compact_loops -O2 -ftree-vectorize "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")
set_source_files_properties(
  kernels/activation_kernel.cpp kernels/eltwise_kernel.cpp kernels/mat_mul_kernel.cpp kernels/pooling_kernel.cpp
  kernels/reduce_kernel.cpp helpers/convert.cpp helpers/movement.cpp
  PROPERTIES COMPILE_OPTIONS "${compact_loops}" SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(
  kernels/convolution_kernel.cpp helpers/gemm.cpp
  PROPERTIES COMPILE_OPTIONS "${compact_loops};-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)
# These are in every cropped library, and take no time beside the kernels.
set_source_files_properties(executor.cpp model.cpp npy.cpp session.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os> SKIP_PRECOMPILE_HEADERS ON)

# Eigen is headers alone, and only its Fourier transform is used.
set_source_files_properties(kernels/dft_kernel.cpp kernels/stft_kernel.cpp
  PROPERTIES COMPILE_OPTIONS "-isystem$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>")

include(cmake/Library.cmake)
