#include <algorithm>
#include <numeric>

#include "ir/layers/selection.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// NaN counts as the largest number, which keeps the order strict.
template <class T>
bool is_below(T a, T b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

template <class T>
void select(const TopK& layer, const Tensor& x, Tensor& values, Tensor& indices) {
  const AxisLayout from(x.shape(), layer.axis);
  const AxisLayout to(values.shape(), layer.axis);
  Ints order(from.size);
  for (std::int64_t line = 0; line < from.outer * from.inner; ++line) {
    const T* const in = x.values<T>().data() + from.offset(line / from.inner, 0, line % from.inner);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + to.size, order.end(), [&](std::int64_t a, std::int64_t b) {
      const bool below = is_below(in[a * from.inner], in[b * from.inner]);
      return below || is_below(in[b * from.inner], in[a * from.inner]) ? below == layer.smallest : a < b;
    });
    for (std::int64_t at = 0; at < to.size; ++at) {
      const std::int64_t place = to.offset(line / to.inner, at, line % to.inner);
      values.writable<T>()[place] = in[order[at] * from.inner];
      indices.writable<std::int64_t>()[place] = order[at];
    }
  }
}

Tensors compute(const TopK& layer, const Call& call) {
  Tensor values = call.allocate_output(0);
  Tensor indices = call.allocate_output(1);
  with_number(call[0].element(), [&]<class T>(T) { select<T>(layer, call[0], values, indices); });
  return {values, indices};
}

}  // namespace

extern const Kernel top_k_kernel = kernel_of<TopK, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
