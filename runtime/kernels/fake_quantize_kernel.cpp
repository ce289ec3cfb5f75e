#include <algorithm>
#include <cmath>

#include "ir/layers/fake_quantize.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/spread.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

double nearest_step(double x, double low, double high, double steps) {
  if (x <= std::min(low, high)) return 0;
  return x > std::max(low, high) ? steps : std::nearbyint((x - low) * steps / (high - low));
}

Tensors compute(const FakeQuantize& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const auto steps = static_cast<double>(layer.levels - 1);
  const Spread<double> input_low(call.session(), &call[1], y.shape());
  const Spread<double> input_high(call.session(), &call[2], y.shape());
  const Spread<double> output_low(call.session(), &call[3], y.shape());
  const Spread<double> output_high(call.session(), &call[4], y.shape());
  with_float(y.element(), [&]<class T>(T) {
    const std::span x = call[0].values<T>();
    const std::span out = y.writable<T>();
    for (std::size_t at = 0; at < out.size(); ++at) {
      const double step = nearest_step(x[at], input_low[at], input_high[at], steps);
      out[at] = static_cast<T>(step * (output_high[at] - output_low[at]) / steps + output_low[at]);
    }
  });
  return {y};
}

}  // namespace

extern const Kernel fake_quantize_kernel = kernel_of<FakeQuantize, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
