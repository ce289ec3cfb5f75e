#include "ir/layers/reduce.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// Floats are accumulated in double precision, so that a long sum does not drift.
template <class T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;

template <class Total, class T, class Step>
Total fold(std::span<const T> line, Total total, const Step& step) {
  for (const T value : line) total = step(total, static_cast<Total>(value));
  return total;
}

template <class T>
T mean(std::span<const T> line) {
  using Total = Accumulator<T>;
  require(std::is_floating_point_v<T> || !line.empty(), "no integer is the mean of nothing");
  return static_cast<T>(fold(line, Total{}, plus<Total>) / static_cast<Total>(line.size()));
}

template <class T>
T length(std::span<const T> line) {
  const double root = std::sqrt(fold(line, 0.0, [](double total, double value) { return total + value * value; }));
  return std::is_integral_v<T> && root >= 0x1p63 ? std::numeric_limits<T>::max() : static_cast<T>(root);
}

template <class T>
T reduce(Reduce::Operation operation, std::span<const T> line, ElementType element) {
  using Total = Accumulator<T>;
  switch (operation) {
    case Reduce::Operation::sum: return static_cast<T>(fold(line, Total{}, plus<Total>));
    case Reduce::Operation::mean: return mean(line);
    case Reduce::Operation::prod: return static_cast<T>(fold(line, Total{1}, times<Total>));
    case Reduce::Operation::max: return fold(line, bottom<T>(element), maximum<T>);
    case Reduce::Operation::min: return fold(line, top<T>(element), minimum<T>);
    case Reduce::Operation::l1:
      return static_cast<T>(fold(line, Total{}, [](Total a, Total b) { return plus(a, magnitude(b)); }));
    case Reduce::Operation::l2: return length(line);
    case Reduce::Operation::logical_and: return fold(line, T{1}, minimum<T>);
    case Reduce::Operation::logical_or: return fold(line, T{}, maximum<T>);
  }
  fail("has an unknown operation");
}

Tensors compute(const Reduce& layer, const Call& call) {
  const std::size_t rank = call[0].rank();
  const Tensor lines =
      permuted(call.session(), call[0], order_with_last(normalize_axes(call[1].to_ints(), rank), rank));
  Tensor y = call.session().allocate(lines.element(), call.output_shape());
  const std::size_t size = lines.size() / y.size();
  with_number(lines.element(), [&]<class T>(T) {
    const std::span in = lines.values<T>();
    const std::span out = y.writable<T>();
    for (std::size_t at = 0; at < out.size(); ++at) {
      out[at] = reduce(layer.operation, in.subspan(at * size, size), call.outputs()[0].element);
    }
  });
  return {y};
}

}  // namespace

extern const Kernel reduce_kernel = kernel_of<Reduce, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
