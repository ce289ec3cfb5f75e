#pragma once

namespace onnx2ir::runtime {

#ifdef __x86_64__

/// Whether the processor has AVX2, FMA and F16C. ONNX2IR_PORTABLE_KERNELS in the environment makes it false.
bool has_wide_vectors();

template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_wide_vectors(const Work& work) {
  work();
}

/// Calls `work`, which is compiled twice: for any processor, and for those with wide vectors.
template <class Work>
void vectorised(const Work& work) {
  if (has_wide_vectors()) {
    with_wide_vectors(work);
  } else {
    work();
  }
}

#else

template <class Work>
void vectorised(const Work& work) {
  work();
}

#endif

}  // namespace onnx2ir::runtime
