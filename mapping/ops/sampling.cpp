// Operators that read an image at points that the model computes.

#include "mapping/ops/sampling.hpp"

#include <array>

#include "ir/index_arithmetic.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/interpolation.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Function = Activation::Function;
using Mode = Resample::Mode;

/// The pixels that make up each sample and their weights, both along a last axis.
struct Taps {
  Value pixels;
  Value weights;
};

/// Every pairing of the taps so far with those of the next axis, which has `size` pixels.
Taps crossed(Builder& b, const Taps& outer, const Taps& inner, Value size) {
  const auto merged = [&b](Value x) {
    return b.reshape(x, b.concat({b.dims(x, index_range(0, x.rank() - 2)), b.dim_product(x, {-2, -1})}));
  };
  const Value pixels = b.add(b.mul(b.unsqueeze(outer.pixels, {-1}), size), b.unsqueeze(inner.pixels, {-2}));
  if (!inner.weights) return {merged(pixels), {}};
  const Value weights = b.unsqueeze(inner.weights, {-2});
  return {merged(pixels), merged(outer.weights ? b.mul(b.unsqueeze(outer.weights, {-1}), weights) : weights)};
}

/// Reduces the weighted taps of x [N, C, ...] to [images, C, samples...].
/// `axes` has the taps of each spatial axis, which broadcast to [images, samples..., taps].
Value sample(Builder& b, Value x, Value images, const std::vector<Taps>& axes, Reduce::Operation operation) {
  const std::size_t rank = axes.front().pixels.rank();
  Taps taps{b.along_axis(b.cast(images, i64), 0, rank), {}};
  for (std::int64_t axis = 0; axis < std::ssize(axes); ++axis) taps = crossed(b, taps, axes[axis], b.dim(x, axis + 2));
  const Value table = b.flatten(b.swap_axes(around_axis(b, x, 1), 1, 2), 2);
  Value values = b.gather(table, taps.pixels);
  if (taps.weights) values = b.mul(values, b.unsqueeze(b.cast(taps.weights, x.element()), {-1}));
  Ints channels_first = index_range(0, rank - 1);
  channels_first.insert(channels_first.begin() + 1, std::ssize(channels_first));
  return b.permute(b.reduce(operation, values, {-2}, false), channels_first);
}

Value between(Builder& b, Value x, ValueOrNumber low, ValueOrNumber high) { return b.max(b.min(x, high), low); }

/// The whole places that the filter reads around each of the centres [..., 1], which may lie outside the image.
Taps filter_taps(Builder& b, Mode mode, Value centres) {
  if (mode == Mode::nearest)
    return {b.apply(Function::round, centres), b.filled(centres.element(), 1, b.shape_of(centres))};
  const Value offsets = b.cast(b.list(mode == Mode::cubic ? Ints{-1, 0, 1, 2} : Ints{0, 1}), centres.element());
  const Value places = b.add(b.apply(Function::floor, centres), offsets);
  return {places, filter_weight(b, mode, b.sub(places, centres), Resample().cubic_coefficient)};
}

Taps grid_taps(Builder& b, const GridSample& layer, Value coordinates, Value size) {
  const Value last = b.sub(size, 1);
  const Value shifted = b.add(coordinates, 1);
  auto [places, weights] =
      filter_taps(b, layer.mode,
                  layer.align_corners ? b.mul(b.mul(shifted, 0.5), last) : b.mul(b.sub(b.mul(shifted, size), 1), 0.5));
  if (layer.padding == GridSample::Padding::reflection) {
    const Value mirror = b.add(last, layer.align_corners ? last : size);
    const Value period = layer.align_corners ? b.max(mirror, 1) : b.add(mirror, 1);
    const Value phase = b.eltwise(Eltwise::Operation::floor_mod, places, period);
    places = b.min(phase, b.sub(mirror, phase));
  }
  const Value inside = between(b, places, 0, last);
  if (layer.padding == GridSample::Padding::zeros) weights = b.select(b.equal(inside, places), weights, 0);
  return {b.cast(inside, i64), weights};
}

Values grid_sample(Builder& b, const OnnxNode& node) {
  using enum GridSample::Padding;
  const auto [x, grid] = node.inputs<2>();
  const GridSample layer{node.choice<Mode>("mode", {{"linear", Mode::linear},
                                                    {"bilinear", Mode::linear},
                                                    {"nearest", Mode::nearest},
                                                    {"cubic", Mode::cubic},
                                                    {"bicubic", Mode::cubic}}),
                         node.choice<GridSample::Padding>(
                             "padding_mode", {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}),
                         node.flag("align_corners")};
  const Value floats = is_float(x.element()) ? x : b.cast(x, f32);
  return {
      b.cast(x.rank() == 4 ? b.emit(layer, {floats, grid}) : gather_grid_samples(b, layer, floats, grid), x.element())};
}

Values affine_grid(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  const auto [theta, size] = node.inputs<2>();
  const std::int64_t rank = size.shape().element_count().value() - 2;
  require(rank >= 2 && rank <= 3 && theta.rank() == 3 && theta.shape().part(1, 3).may_equal({rank, rank + 1}),
          "theta {} does not suit {} spatial axes", theta.shape(), rank);
  const bool align_corners = node.flag("align_corners");
  const Value extents = b.slice(size, 0, 2, Builder::kToTheEnd);
  const Value column_shape = b.concat({extents, b.list({1})});
  Values columns;
  for (std::int64_t axis = rank - 1; axis >= 0; --axis) {
    const Value count = b.cast(entry(b, extents, axis), f32);
    const Value from_centre = b.sub(b.mul(b.cast(b.iota(entry(b, extents, axis)), f32), 2), b.sub(count, 1));
    const Value coordinates = b.div(from_centre, align_corners ? b.max(b.sub(count, 1), 1) : count);
    columns.push_back(b.broadcast(b.along_axis(coordinates, axis, rank + 1), column_shape));
  }
  columns.push_back(b.filled(f32, 1, column_shape));
  const Value points = b.cast(b.flatten(b.concat(columns, -1), rank), theta.element());
  return {b.reshape(b.matmul(points, theta, false, true), b.concat({b.dim(theta, 0), extents, b.list({rank})}))};
}

// Pooling over boxes works on [boxes, bin rows, bin columns, taps].

/// One coordinate of every box, in pixels.
Value box_side(Builder& b, Value boxes, std::int64_t column, float scale) {
  return b.unsqueeze(b.mul(b.cast(b.gather(boxes, b.list({column}), 1), f32), scale), {2, 3});
}

Value bin_numbers(Builder& b, std::int64_t bins, std::int64_t axis) {
  return b.along_axis(b.cast(b.iota(b.list({bins})), f32), axis - 1, 4);
}

/// 0, 1, ... below each of the counts. A shorter list repeats its last number, which leaves a maximum as it is.
Value ragged_numbers(Builder& b, Value counts) {
  const Value longest =
      b.reduce(Reduce::Operation::max, b.concat({b.reshape(counts, Ints{-1}), b.filled(f32, 1, b.list({1}))}), {0});
  return b.min(b.cast(b.iota(longest), f32), b.sub(counts, 1));
}

/// For a mean, the weights of each bin add up to 1.
Taps aligned_taps(Builder& b, const RoiAlign& layer, Value x, Value boxes, std::int64_t axis, bool for_mean = false) {
  b.keep_precision();
  const double shift = layer.half_pixel ? 0.5 : 0;
  const std::int64_t bins = axis == 2 ? layer.height : layer.width;
  const Value start = b.sub(box_side(b, boxes, 3 - axis, layer.scale), shift);
  const Value length = b.sub(b.sub(box_side(b, boxes, 5 - axis, layer.scale), shift), start);
  const Value bin = b.div(layer.half_pixel ? length : b.max(length, 1), bins);
  const Value count =
      layer.samples > 0 ? b.scalar(f32, static_cast<double>(layer.samples)) : b.apply(Function::ceil, bin);
  const Value numbers = ragged_numbers(b, count);
  const Value within = b.div(b.mul(b.add(numbers, 0.5), bin), b.max(count, 1));
  const Value places = b.add(b.add(start, b.mul(bin_numbers(b, bins, axis), bin)), within);

  const Value size = b.cast(b.dim(x, axis), f32);
  const Value last = b.sub(size, 1);
  const Value is_real = b.logical_and(b.equal(between(b, places, -1, size), places), b.less(0, count));
  const Value inside = between(b, places, 0, last);
  const Value low = b.apply(Function::floor, inside);
  const Value fraction = b.sub(inside, low);
  const auto weight = [&](Value share) {
    if (!for_mean) return b.select(is_real, share, 0);
    const Value is_repeat = b.less(numbers, b.cast(b.iota(b.dim(numbers, -1)), f32));
    return b.select(b.logical_and(is_real, b.logical_not(is_repeat)), b.div(share, count), 0);
  };
  return {b.cast(b.concat({low, b.min(b.add(low, 1), last)}, -1), i64),
          b.concat({weight(b.sub(1, fraction)), weight(fraction)}, -1)};
}

Values roi_align(Builder& b, const OnnxNode& node) {
  const auto [x, boxes, images] = node.inputs<3>();
  const bool half_pixel = node.choice<bool>("coordinate_transformation_mode",
                                            {{"half_pixel", node.opset() >= 16}, {"output_half_pixel", false}});
  const RoiAlign layer{node.integer("output_height", 1), node.integer("output_width", 1),
                       node.integer("sampling_ratio", 0), node.number("spatial_scale", 1), half_pixel};
  const Value mean = b.emit(layer, {x, boxes, images});
  if (node.choice<bool>("mode", {{"avg", true}, {"max", false}})) return {mean};
  // ONNX takes the largest of the weighted pixels, where OpenVINO would take the largest sample.
  return {sample(b, x, images, {aligned_taps(b, layer, x, boxes, 2), aligned_taps(b, layer, x, boxes, 3)},
                 Reduce::Operation::max)};
}

/// Halves go away from zero.
Value rounded(Builder& b, Value x) {
  return b.mul(b.apply(Function::sign, x), b.apply(Function::floor, b.add(b.apply(Function::abs, x), 0.5)));
}

/// An empty bin has weight zero.
Taps binned_taps(Builder& b, Value x, Value boxes, float scale, std::int64_t bins, std::int64_t axis) {
  const Value start = rounded(b, box_side(b, boxes, 4 - axis, scale));
  const Value length = b.max(b.add(b.sub(rounded(b, box_side(b, boxes, 6 - axis, scale)), start), 1), 1);
  const Value bin = b.div(length, bins);
  const Value numbers = bin_numbers(b, bins, axis);
  const Value size = b.cast(b.dim(x, axis), f32);
  const Value first = between(b, b.add(b.apply(Function::floor, b.mul(numbers, bin)), start), 0, size);
  const Value end = between(b, b.add(b.apply(Function::ceil, b.mul(b.add(numbers, 1), bin)), start), 0, size);
  const Value places = b.add(first, ragged_numbers(b, b.sub(end, first)));
  return {b.cast(b.max(places, 0), i64), b.broadcast(b.cast(b.less(first, end), f32), b.shape_of(places))};
}

Values max_roi_pool(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  const auto [x, boxes] = node.inputs<2>();
  const Ints& bins = node.required<Ints>("pooled_shape");
  require(bins.size() == 2 && bins[0] > 0 && bins[1] > 0, "pooled_shape needs two positive sizes");
  require(x.rank() == 4 && boxes.rank() == 2 && boxes.dim(1).may_equal(5), "boxes {} do not suit shape {}",
          boxes.shape(), x.shape());
  const float scale = node.number("spatial_scale", 1);
  return {sample(b, x, b.gather(boxes, b.scalar(i64, 0), 1),
                 {binned_taps(b, x, boxes, scale, bins[0], 2), binned_taps(b, x, boxes, scale, bins[1], 3)},
                 Reduce::Operation::max)};
}

}  // namespace

Value gather_grid_samples(Builder& b, const GridSample& layer, Value x, Value grid) {
  b.keep_precision();
  require(x.rank() >= 3 && grid.rank() == x.rank() && grid.dim(-1).may_equal(std::ssize(x.shape()) - 2),
          "grid {} does not suit shape {}", grid.shape(), x.shape());
  const Value points = grid.element() == f64 ? grid : b.cast(grid, f32);
  std::vector<Taps> axes;
  for (std::int64_t axis = 2; axis < std::ssize(x.shape()); ++axis) {
    // The grid lists the last axis first.
    const Value coordinates = b.gather(points, b.list({std::ssize(x.shape()) - 1 - axis}), -1);
    axes.push_back(grid_taps(b, layer, coordinates, b.cast(b.dim(x, axis), points.element())));
  }
  return sample(b, x, b.iota(b.dim(x, 0)), axes, Reduce::Operation::sum);
}

Value gather_region_means(Builder& b, const RoiAlign& layer, Value x, Value boxes, Value images) {
  b.keep_precision();
  return sample(b, x, images, {aligned_taps(b, layer, x, boxes, 2, true), aligned_taps(b, layer, x, boxes, 3, true)},
                Reduce::Operation::sum);
}

std::span<const Row> sampling_rows() {
  static constexpr std::array kRows{
      Row{"AffineGrid", {20}, affine_grid, "MatMul"},
      Row{"GridSample", {16}, grid_sample, "GridSample, or Gather and Eltwise"},
      Row{"MaxRoiPool", {1}, max_roi_pool, "Gather, Reduce"},
      Row{"RoiAlign", {10}, roi_align, "RoiAlign, or Gather and Reduce"},
      Row{"com.microsoft.GridSample", {1}, grid_sample, "GridSample"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
