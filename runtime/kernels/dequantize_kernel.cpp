#include "ir/layers/quantization.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/spread.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Dequantize& /*layer*/, const Call& call) {
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) {
    const Spread<T> levels(call.session(), &call[0], y.shape());
    const Spread<T> scale(call.session(), &call[1], y.shape());
    const Spread<T> zero_point(call.session(), call.optional(2), y.shape());
    const std::span out = y.writable<T>();
    for (std::size_t at = 0; at < out.size(); ++at) out[at] = (levels[at] - zero_point[at]) * scale[at];
  });
  return {y};
}

}  // namespace

extern const Kernel dequantize_kernel = kernel_of<Dequantize, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
