#include "ir/layers/normalization.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
void normalize(const T* in, T* out, std::int64_t size, std::int64_t step, bool logarithm) {
  const std::int64_t end = size * step;
  T largest = *in;
  for (std::int64_t at = 0; at < end; at += step) largest = maximum(largest, in[at]);
  double total = 0;
  for (std::int64_t at = 0; at < end; at += step) {
    out[at] = std::exp(in[at] - largest);
    total += out[at];
  }
  const auto correction = static_cast<T>(logarithm ? std::log(total) : total);
  for (std::int64_t at = 0; at < end; at += step) {
    out[at] = logarithm ? in[at] - largest - correction : out[at] / correction;
  }
}

Tensors compute(const SoftMax& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const AxisLayout layout(y.shape(), layer.axis);
  with_float(y.element(), [&]<class T>(T) {
    const T* const in = call[0].values<T>().data();
    T* const out = y.writable<T>().data();
    for (std::int64_t before = 0; before < layout.outer; ++before) {
      for (std::int64_t after = 0; after < layout.inner; ++after) {
        const std::int64_t first = layout.offset(before, 0, after);
        normalize(in + first, out + first, layout.size, layout.inner, layer.log);
      }
    }
  });
  return {y};
}

}  // namespace

extern const Kernel soft_max_kernel = kernel_of<SoftMax, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
