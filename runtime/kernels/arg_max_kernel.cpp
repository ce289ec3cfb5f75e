#include "ir/layers/reduce.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The first NaN counts as the extreme, as in NumPy.
template <class T>
std::int64_t find_extreme(const T* line, std::int64_t size, std::int64_t step, bool smallest) {
  std::int64_t best = 0;
  for (std::int64_t at = 1; at < size && !is_nan(line[best * step]); ++at) {
    const T value = line[at * step];
    if (is_nan(value) || (smallest ? value < line[best * step] : value > line[best * step])) best = at;
  }
  return best;
}

Tensors compute(const ArgMax& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const AxisLayout layout(call[0].shape(), layer.axis);
  with_number(call[0].element(), [&]<class T>(T) {
    const T* const in = call[0].values<T>().data();
    std::int64_t* out = y.writable<std::int64_t>().data();
    for (std::int64_t before = 0; before < layout.outer; ++before) {
      for (std::int64_t after = 0; after < layout.inner; ++after) {
        *out++ = find_extreme(in + layout.offset(before, 0, after), layout.size, layout.inner, layer.minimum);
      }
    }
  });
  return {y};
}

}  // namespace

extern const Kernel arg_max_kernel = kernel_of<ArgMax, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
