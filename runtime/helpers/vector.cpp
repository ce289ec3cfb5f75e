#include "runtime/helpers/vector.hpp"

#include <cstdlib>

namespace onnx2ir::runtime {

#ifdef __x86_64__
bool has_wide_vectors() {
  // F16C is older than AVX2, and not every compiler can ask for it.
  static const bool available = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                                std::getenv("ONNX2IR_PORTABLE_KERNELS") == nullptr;
  return available;
}
#endif

}  // namespace onnx2ir::runtime
