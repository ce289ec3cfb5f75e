#include "ir/layers/elementwise.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const ScaleShift& /*layer*/, const Call& call) {
  Tensor y = call.allocate_output();
  const AxisLayout layout(y.shape(), 1);
  with_float(y.element(), [&]<class T>(T) {
    const T* in = call[0].values<T>().data();
    T* out = y.writable<T>().data();
    const std::span scales = call[1].values<T>();
    const std::span shifts = call[2].values<T>();
    for (std::int64_t plane = 0; plane < layout.outer * layout.size; ++plane) {
      const T scale = scales[plane % layout.size];
      const T shift = shifts[plane % layout.size];
      for (std::int64_t at = 0; at < layout.inner; ++at) *out++ = *in++ * scale + shift;
    }
  });
  return {y};
}

}  // namespace

extern const Kernel scale_shift_kernel = kernel_of<ScaleShift, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
