#include <algorithm>
#include <cmath>

#include "ir/layers/quantization.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/spread.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Quantize& layer, const Call& call) {
  Tensor y = call.session().allocate(call[0].element(), call[0].shape());
  with_float(y.element(), [&]<class T>(T) {
    const std::span x = call[0].values<T>();
    const Spread<T> scale(call.session(), &call[1], y.shape());
    const Spread<T> zero_point(call.session(), call.optional(2), y.shape());
    const auto lowest = static_cast<T>(lowest_value(layer.to));
    const auto highest = static_cast<T>(highest_value(layer.to));
    const std::span out = y.writable<T>();
    for (std::size_t at = 0; at < out.size(); ++at) {
      out[at] = std::clamp(std::nearbyint(x[at] / scale[at]) + zero_point[at], lowest, highest);
    }
  });
  return {y};
}

}  // namespace

extern const Kernel quantize_kernel = kernel_of<Quantize, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
