#include "ir/layers/indexing.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
void accumulate(const CumSum& layer, const AxisLayout& layout, const T* in, T* out) {
  for (std::int64_t line = 0; line < layout.outer * layout.inner; ++line) {
    T total{};
    for (std::int64_t step = 0; step < layout.size; ++step) {
      const std::int64_t along = layer.reverse ? layout.size - 1 - step : step;
      const std::int64_t at = layout.offset(line / layout.inner, along, line % layout.inner);
      const T next = plus(total, in[at]);
      out[at] = layer.exclusive ? total : next;
      total = next;
    }
  }
}

Tensors compute(const CumSum& layer, const Call& call) {
  const Tensor& x = call[0];
  const AxisLayout layout(x.shape(), normalize_axis(call[1].int_at(0), x.rank()));
  Tensor y = call.allocate_output();
  with_number(x.element(),
              [&]<class T>(T) { accumulate(layer, layout, x.values<T>().data(), y.writable<T>().data()); });
  return {y};
}

}  // namespace

extern const Kernel cum_sum_kernel = kernel_of<CumSum, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
