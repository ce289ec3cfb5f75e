// Layers that pick or interpolate, where OpenVINO's operations cover less than they do.

#include <algorithm>
#include <limits>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/sampling.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

/// Interpolate is dependable on the spatial axes of images, and but for cubic filters on those of volumes.
bool suits_interpolate(const Resample& layer, std::size_t rank) {
  const bool is_volume = rank == 5 && layer.mode != Resample::Mode::cubic;
  return (rank == 4 || is_volume) && std::ranges::is_sorted(layer.axes) &&
         std::ranges::all_of(layer.axes, [](std::int64_t axis) { return axis >= 2; });
}

/// What the layer does to the axis at `index` in its list, done to the height of an image.
Value resample_height(Builder& b, const Layer& layer, std::size_t index, Value image) {
  Resample single = *layer.as<Resample>();
  single.axes = {2};
  if (single.scales.empty()) return b.emit(single, {image, entry(b, layer.input(1), index)});
  single.scales = {single.scales[index]};
  return b.emit(single, {image});
}

/// The plugin insists on seeing that a box has four coordinates.
Value with_four_coordinates(Builder& b, Value boxes) {
  Ints shape(boxes.rank(), 0);
  shape.back() = 4;
  return boxes.type().is_static() ? boxes : b.emit(Reshape{true}, {boxes, b.list(shape)});
}

}  // namespace

/// OpenVINO drops a Slice from the start before a GatherElements, whatever axes it cuts.
Values keep_slice_before_gather(Builder& b, const Layer& layer) {
  if (layer.as<GatherElements>() == nullptr || layer.input(0).made_by<Slice>() == nullptr) return {};
  const Layer& slice = layer.input(0).producer();
  const std::optional<Ints> axes = constant_ints(slice.input(4));
  if (!axes || !is_all(slice.input(1), 0) || !is_all(slice.input(3), 1)) return {};
  Value x = slice.input(0);
  for (const std::int64_t axis : *axes) x = b.gather(x, b.iota(b.dim(layer.input(0), axis)), axis);
  return {b.emit(layer.op(), {x, layer.input(1)})};
}

Values split_by_slicing(Builder& b, const Layer& layer) {
  const auto axis = static_cast<std::int64_t>(layer.as<Split>()->axis);
  const Value sizes = b.cast(layer.input(1), ElementType::i64);
  Values pieces;
  Value start = b.list({0});
  for (std::size_t index = 0; index < layer.output_count(); ++index) {
    const Value end = b.add(start, entry(b, sizes, index));
    pieces.push_back(b.slice(layer.input(0), axis, start, end));
    start = end;
  }
  return pieces;
}

/// The plugin reads the sizes while it loads, before there are any, and then takes the layer for prepared.
Values slice_by_computed_sizes(Builder& b, const Layer& layer) {
  const bool is_misread =
      layer.is<Split>() && layer.input(0).type().is_static() && layer.input(1).constant() == nullptr;
  return is_misread ? split_by_slicing(b, layer) : Values();
}

/// OpenVINO bounds the result's size by trying the least and the greatest size of the axis. Going backward, that
/// overflows, or is wrong since a longer axis may give a shorter result. It derives nothing from a comparison.
Values hide_slice_ends(Builder& b, const Layer& layer) {
  if (!layer.is<Slice>() || !layer.input(0).type().shape) return {};
  const Value x = layer.input(0);
  const std::optional<Ints> starts = constant_ints(layer.input(1));
  const std::optional<Ints> ends = constant_ints(layer.input(2));
  const std::optional<Ints> steps = constant_ints(layer.input(3));
  const std::optional<Ints> axes = constant_ints(layer.input(4));
  if (!starts || !ends || !steps || !axes) return {};
  for (std::size_t at = 0; at < axes->size(); ++at) {
    const auto [start, end, step, axis] = std::tuple((*starts)[at], (*ends)[at], (*steps)[at], (*axes)[at]);
    const bool only_reverses = start == -1 && step == -1 && end <= -Builder::kToTheEnd;
    if (step > 0 || only_reverses || x.dim(axis).is_static()) continue;
    Values inputs = layer.inputs();
    // On an empty axis any end will do.
    inputs[2] = b.select(b.less(b.dim(x, axis), 1), b.sub(-1, inputs[2]), inputs[2]);
    return {b.emit(layer.op(), inputs)};
  }
  return {};
}

/// With static shapes the plugin pads with zeros unless the value is a constant.
Values pad_with_computed_value(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Pad>();
  if (source == nullptr || source->mode != Pad::Mode::constant || layer.input(3).constant() != nullptr) return {};
  const auto with_zeros = [&](Value x) {
    return b.emit(Pad{}, {x, layer.input(1), layer.input(2), b.scalar(x.element(), 0)});
  };
  const Value is_inside = b.less(0, with_zeros(b.filled(ElementType::f32, 1, b.shape_of(layer.input(0)))));
  return {b.select(is_inside, with_zeros(layer.input(0)), layer.input(3))};
}

/// The plugin counts the steps of a range that runs the wrong way as if it ran the right way.
Values stop_range_at_start(Builder& b, const Layer& layer) {
  if (layer.as<Range>() == nullptr || layer.output().type().is_static()) return {};
  const Value start = layer.input(0);
  const Value stop = layer.input(1);
  const Value step = layer.input(2);
  if (stop.facts().contents() == layer.output().shape()) return {};
  const Value ascending = b.max(start, stop);
  const Value descending = b.min(start, stop);
  if (const Tensor* known = step.constant()) {
    return rearranged(b, layer, {start, known->double_at(0) > 0 ? ascending : descending, step});
  }
  return rearranged(b, layer, {start, b.select(b.less(0, step), ascending, descending), step});
}

/// A box without area has no samples, and the plugin divides by their number.
Values adjust_roi_align(Builder& b, const Layer& layer) {
  const auto* source = layer.as<RoiAlign>();
  if (source == nullptr) return {};
  const Value boxes = with_four_coordinates(b, layer.input(1));
  const Value pooled = rearranged(b, layer, {layer.input(0), boxes, layer.input(2)}).front();
  if (!source->half_pixel || source->samples > 0) return {pooled};
  const Value has_extent = b.less(b.slice(boxes, 1, 0, 2), b.slice(boxes, 1, 2, 4));
  return {b.select(b.unsqueeze(b.reduce(Reduce::Operation::logical_and, has_extent, {1}), {2, 3}), pooled, 0)};
}

/// OpenVINO reserves memory for as many boxes as are allowed.
Values bound_suppression(Builder& b, const Layer& layer) {
  if (!layer.is<NonMaxSuppression>()) return {};
  Values inputs = layer.inputs();
  if (!layer.as<NonMaxSuppression>()->rotated) inputs[0] = with_four_coordinates(b, inputs[0]);
  // From 2023.3 to 2025.4, the bounds that OpenVINO works out for the number of boxes would overflow.
  constexpr double kMostBoxes = 1 << 24;
  const Value limit = b.min(b.cast(inputs[2], ElementType::i64), kMostBoxes);
  inputs[2] = b.max(b.min(limit, b.squeeze(b.dim(inputs[0], 1), {0})), 0);
  return {b.emit(layer.op(), inputs)};
}

Values raise_suppression_threshold(Builder& b, const Layer& layer) {
  if (!layer.is<NonMaxSuppression>()) return {};
  Values inputs = layer.inputs();
  inputs[3] = b.max(b.mul(inputs[3], 1 + std::numeric_limits<float>::epsilon()), std::numeric_limits<float>::min());
  return {b.emit(layer.op(), inputs)};
}

/// The operation also gives each chosen box's score, and their number.
Values add_suppression_outputs(Builder& b, const Layer& layer) {
  if (!layer.is<NonMaxSuppression>()) return {};
  const TensorType chosen = layer.output().type();
  const Types outputs{chosen, {ElementType::f32, chosen.shape}, {ElementType::i64, Shape{1}}};
  return {b.emit(xml::Rearranged{layer.op(), outputs}, layer.inputs())};
}

Values gather_whole_bytes(Builder& b, const Layer& layer) {
  if (!layer.is<Cast>() || layer.input(0).made_by<Gather>() == nullptr) return {};
  const Layer& gather = layer.input(0).producer();
  if (!is_integer(gather.output().element()) || bit_width(gather.output().element()) >= 8) return {};
  return {b.cast(b.emit(gather.op(), {b.cast(gather.input(0), ElementType::i8), gather.input(1)}),
                 layer.output().element())};
}

/// Every filter is separable, so any axis can be resized as the height of an image.
Values resample_as_images(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Resample>();
  if (source == nullptr || suits_interpolate(*source, layer.input(0).rank())) return {};
  Value x = layer.input(0);
  for (std::size_t index = 0; index < source->axes.size(); ++index) {
    const auto axis = static_cast<std::size_t>(source->axes[index]);
    const Value image = resample_height(b, layer, index, b.unsqueeze(around_axis(b, x, axis), {0}));
    x = b.reshape(image, shape_with(b, x, axis, b.dim(image, 2)));
  }
  return {x};
}

/// Only the nearest-neighbour filter takes such elements. The positions of its samples do fit into f32.
Values resample_positions(Builder& b, const Layer& layer) {
  using enum ElementType;
  const auto* source = layer.as<Resample>();
  if (source == nullptr) return {};
  Value x = layer.input(0);
  if (is_float(x.element()) || (x.element() != boolean && converts_exactly(x.element(), f32))) return {};
  b.keep_precision();
  for (std::size_t index = 0; index < source->axes.size(); ++index) {
    const Value positions = b.unsqueeze(b.cast(b.iota(b.dim(x, source->axes[index])), f32), {0, 1, 3});
    x = b.gather(x, b.cast(b.squeeze(resample_height(b, layer, index, positions), {0, 1, 3}), i64),
                 source->axes[index]);
  }
  return {x};
}

}  // namespace onnx2ir::opset
