#include <algorithm>

#include "ir/layers/normalization.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
void normalize(const Norm& layer, const AxisLayout& layout, const T* in, T* out) {
  const std::int64_t reach = layer.size / 2;
  const T scale = layer.alpha / static_cast<T>(layer.size);
  for (std::int64_t channel = 0; channel < layout.size; ++channel) {
    const std::int64_t first = std::max<std::int64_t>(channel - reach, 0);
    const std::int64_t last = std::min(channel + reach, layout.size - 1);
    for (std::int64_t pixel = 0; pixel < layout.inner; ++pixel) {
      T squares = 0;
      for (std::int64_t other = first; other <= last; ++other) {
        const T value = in[other * layout.inner + pixel];
        squares += value * value;
      }
      const std::int64_t at = channel * layout.inner + pixel;
      out[at] = in[at] / std::pow(layer.bias + scale * squares, T{layer.beta});
    }
  }
}

Tensors compute(const Norm& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const AxisLayout layout(y.shape(), 1);
  with_float(y.element(), [&]<class T>(T) {
    for (std::int64_t image = 0; image < layout.outer; ++image) {
      const std::int64_t first = layout.offset(image, 0, 0);
      normalize(layer, layout, call[0].values<T>().data() + first, y.writable<T>().data() + first);
    }
  });
  return {y};
}

}  // namespace

extern const Kernel norm_kernel = kernel_of<Norm, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
