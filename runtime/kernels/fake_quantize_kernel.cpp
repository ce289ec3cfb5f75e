#include <algorithm>
#include <cmath>

#include "ir/layers/fake_quantize.hpp"
#include "runtime/kernel.hpp"
#include "runtime/support/movement.hpp"
#include "runtime/support/numbers.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
T quantize(T x, T low, T high, T out_low, T out_high, T steps) {
  if (x <= std::min(low, high)) return out_low;
  if (x > std::max(low, high)) return out_high;
  return std::nearbyint((x - low) / (high - low) * steps) / steps * (out_high - out_low) + out_low;
}

Tensors compute(const FakeQuantize& layer, const Call& call) {
  Tensor y = call.allocate_output();
  Tensors bounds;
  for (const Tensor& bound : call.inputs().subspan(1))
    bounds.push_back(bound.size() == 1 ? bound : broadcast_to(bound, y.shape()));
  with_float(y.element(), [&]<class T>(T) {
    const std::span in = call[0].values<T>();
    const std::span out = y.writable<T>();
    const auto bound = [&bounds](std::size_t index, std::size_t at) {
      return bounds[index].values<T>()[bounds[index].size() == 1 ? 0 : at];
    };
    for (std::size_t at = 0; at < out.size(); ++at) {
      out[at] =
          quantize(in[at], bound(0, at), bound(1, at), bound(2, at), bound(3, at), static_cast<T>(layer.levels - 1));
    }
  });
  return {y};
}

}  // namespace

extern const Kernel fake_quantize_kernel = kernel_of<FakeQuantize, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
