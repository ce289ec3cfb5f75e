#include "ir/layers/normalization.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
void normalize(std::span<const T> line, double epsilon, T* out) {
  const auto count = static_cast<double>(line.size());
  double mean = 0;
  for (const T value : line) mean += value;
  mean /= count;
  double squares = 0;
  for (const T value : line) squares += (value - mean) * (value - mean);
  const double scale = 1 / std::sqrt(squares / count + epsilon);
  for (const T value : line) *out++ = static_cast<T>((value - mean) * scale);
}

Tensors compute(const Mvn& layer, const Call& call) {
  const std::size_t rank = call[0].rank();
  const Ints order = order_with_last(layer.axes, rank);
  const Tensor lines = permuted(call.session(), call[0], order);
  const auto size = static_cast<std::size_t>(size_between(lines.shape(), rank - layer.axes.size(), rank));
  Tensor y = call.session().allocate(lines.element(), lines.shape());
  with_float(y.element(), [&]<class T>(T) {
    for (std::size_t first = 0; first < y.size(); first += size) {
      normalize(lines.values<T>().subspan(first, size), layer.epsilon, y.writable<T>().data() + first);
    }
  });
  return {permuted(call.session(), y, inverse_order(order))};
}

}  // namespace

extern const Kernel mvn_kernel = kernel_of<Mvn, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
