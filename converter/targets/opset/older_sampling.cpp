// Sampling and dilated pooling by Gather, for releases that have no operation for them.

#include <limits>

#include "converter/targets/opset/rewrites.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/reduce.hpp"
#include "mapping/ops/sampling.hpp"

namespace onnx2ir::opset {
namespace {

/// Pools x along one spatial axis, by gathering the taps of each window.
Value pool_taps(Builder& b, const Window& window, std::size_t spatial_axis, Value x, Reduce::Operation operation,
                double padding) {
  const auto axis = static_cast<std::int64_t>(spatial_axis) + 2;
  Ints begin(x.rank());
  Ints end(x.rank());
  begin[axis] = window.pads_begin[spatial_axis];
  end[axis] = window.pads_end[spatial_axis];
  const Value padded = begin[axis] + end[axis] > 0 ? b.pad(x, begin, end, padding) : x;
  const std::int64_t stride = window.strides[spatial_axis];
  const Value positions = b.add(b.div(b.sub(b.dim(padded, axis), window.span(spatial_axis)), stride), 1);
  const Value offsets = b.mul(b.iota(b.list({window.kernel[spatial_axis]})), window.dilations[spatial_axis]);
  const Value places = b.add(b.unsqueeze(offsets, {1}), b.mul(b.iota(positions), stride));
  return b.reduce(operation, b.gather(padded, places, axis), {axis}, false);
}

template <Pooling::Method Method>
const Pooling* dilated_pooling(const Layer& layer) {
  const auto* op = layer.as<Pooling>();
  const bool is_plain = op != nullptr && op->method == Method && !op->round_up && !op->with_indices &&
                        op->window.auto_pad == Window::AutoPad::none;
  return is_plain && op->window.is_dilated() ? op : nullptr;
}

}  // namespace

Values dilated_maximum_by_gathering(Builder& b, const Layer& layer) {
  const Pooling* op = dilated_pooling<Pooling::Method::max>(layer);
  if (op == nullptr) return {};
  Value x = layer.input(0);
  for (std::size_t axis = 0; axis < op->window.rank(); ++axis) {
    x = pool_taps(b, op->window, axis, x, Reduce::Operation::max, lowest_value(x.element()));
  }
  return {x};
}

Values dilated_average_by_gathering(Builder& b, const Layer& layer) {
  const Pooling* op = dilated_pooling<Pooling::Method::average>(layer);
  if (op == nullptr) return {};
  const auto averaged = [&](Value x) {
    for (std::size_t axis = 0; axis < op->window.rank(); ++axis) {
      x = pool_taps(b, op->window, axis, x, Reduce::Operation::mean, 0);
    }
    return x;
  };
  const Value x = layer.input(0);
  if (!op->exclude_pad || !op->window.has_padding()) return {averaged(x)};
  const Value ones = b.filled(x.element(), 1, b.concat({b.list({1, 1}), b.dims(x, index_range(2, x.rank()))}));
  return {b.div(averaged(x), averaged(ones))};
}

Values sample_grid_by_gathering(Builder& b, const Layer& layer) {
  const auto* op = layer.as<GridSample>();
  return op != nullptr ? Values{mapping::gather_grid_samples(b, *op, layer.input(0), layer.input(1))} : Values();
}

Values align_regions_by_gathering(Builder& b, const Layer& layer) {
  const auto* op = layer.as<RoiAlign>();
  if (op == nullptr || !op->half_pixel) return {};
  return {mapping::gather_region_means(b, *op, layer.input(0), layer.input(1), layer.input(2))};
}

}  // namespace onnx2ir::opset
