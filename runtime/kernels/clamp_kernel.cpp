#include <algorithm>

#include "ir/layers/elementwise.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/vector.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Clamp& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) {
    const auto clamp = [low = static_cast<T>(layer.low), high = static_cast<T>(layer.high)](T value) {
      return std::min(std::max(value, low), high);
    };
    const std::span in = call[0].values<T>();
    const std::span out = y.writable<T>();
    vectorised([&] { std::transform(in.begin(), in.end(), out.begin(), clamp); });
  });
  return {y};
}

}  // namespace

extern const Kernel clamp_kernel = kernel_of<Clamp, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
