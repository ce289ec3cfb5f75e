#include "ir/layers/convolution.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/sliding.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// Calls `visit(output index, input index)` for every pixel under every window, each window's in order.
template <class Visit>
void for_each_pair(const Sliding& sliding, std::int64_t planes, const Visit& visit) {
  const std::int64_t positions = sliding.position_count();
  const std::int64_t pixels = sliding.pixel_count();
  const std::int64_t step = sliding.step();
  const std::vector<Sliding::Run> runs = sliding.runs(0, positions);
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (const Sliding::Run run : runs) {
      const std::int64_t to = plane * positions + run.position;
      const std::int64_t from = plane * pixels + run.pixel;
      for (std::int64_t at = 0; at < run.length; ++at) visit(to + at, from + at * step);
    }
  }
}

/// What the sum at each position of one channel is divided by.
std::vector<double> divisors(const Pooling& layer, const Window& window, const Ints& input, const Ints& output) {
  Ints image = input;
  Window counted = window;
  for (std::size_t axis = 0; !layer.exclude_pad && axis < window.rank(); ++axis) {
    image[axis + 2] += std::exchange(counted.pads_begin[axis], 0) + std::exchange(counted.pads_end[axis], 0);
  }
  const Sliding sliding(counted, image, output);
  std::vector<double> counts(sliding.position_count());
  for_each_pair(sliding, 1, [&](std::int64_t to, std::int64_t /*from*/) { ++counts[to]; });
  return counts;
}

template <class T>
Tensor average(const Pooling& layer, const Sliding& sliding, const Call& call) {
  Tensor y = call.allocate_output();
  Tensor totals = call.session().allocate_zeros(ElementType::f64, y.shape());
  const T* const in = call[0].values<T>().data();
  double* const sums = totals.writable<double>().data();
  for_each_pair(sliding, y.shape()[0] * y.shape()[1],
                [=](std::int64_t to, std::int64_t from) { sums[to] += in[from]; });
  const std::vector<double> counts = divisors(layer, sliding.window(), call[0].shape(), y.shape());
  const std::span out = y.writable<T>();
  for (std::size_t at = 0; at < out.size(); ++at) {
    out[at] = static_cast<T>(sums[at] / std::max(counts[at % counts.size()], 1.0));
  }
  return y;
}

template <class T>
Tensors largest(const Pooling& layer, const Sliding& sliding, const Call& call) {
  Tensor y = call.session().allocate(call[0].element(), call.output_shape());
  const std::int64_t planes = y.shape()[0] * y.shape()[1];
  const T* const in = call[0].values<T>().data();
  T* const out = y.writable<T>().data();
  std::fill_n(out, y.size(), bottom<T>(call.outputs()[0].element));
  for_each_pair(sliding, planes, [=](std::int64_t to, std::int64_t from) { out[to] = maximum(out[to], in[from]); });
  if (!layer.with_indices) return {y};

  Tensor indices = call.allocate_output(1);
  std::int64_t* const found = indices.writable<std::int64_t>().data();
  std::fill_n(found, indices.size(), -1);
  for_each_pair(sliding, planes, [=](std::int64_t to, std::int64_t from) {
    if (found[to] < 0 && (in[from] == out[to] || is_nan(in[from]))) found[to] = from;
  });
  return {y, indices};
}

Tensors compute(const Pooling& layer, const Call& call) {
  const ElementType element = call[0].element();
  const Sliding sliding(layer.window, call[0].shape(), call.output_shape());
  if (layer.method == Pooling::Method::max) {
    return with_number(element, [&]<class T>(T) { return largest<T>(layer, sliding, call); });
  }
  return {with_float(element, [&]<class T>(T) { return average<T>(layer, sliding, call); })};
}

}  // namespace

extern const Kernel pooling_kernel = kernel_of<Pooling, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
