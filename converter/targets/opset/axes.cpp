// Reductions over empty axes or ones known only at run time, and windows over more axes than OpenVINO has kernels for.

#include <algorithm>
#include <limits>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;

constexpr std::size_t kMostSpatialAxes = 3;

/// The `count` axes of so high a rank that are not listed, in order.
Value other_axes(Builder& b, Value axes, std::size_t rank, std::size_t count) {
  const Value places = from_the_front(b, axes, b.scalar(i64, static_cast<double>(rank)));
  const Value is_listed = b.equal(b.unsqueeze(b.list(index_range(0, rank)), {1}), places);
  const Value times_listed = b.reduce(Reduce::Operation::sum, b.cast(is_listed, f32), {1}, false);
  return b.emit_all(TopK{0, true}, {times_listed, b.scalar(i64, static_cast<double>(count))}).back();
}

Value shape_without(Builder& b, Value x, Value axes, std::size_t rank_left) {
  return rank_left == 0 ? b.list({}) : b.gather(b.shape_of(x), other_axes(b, axes, x.rank(), rank_left));
}

bool has_one_unknown_axis(const Layer& layer) {
  return layer.input(1).constant() == nullptr && layer.input(1).shape().element_count() == 1;
}

bool has_several_unknown_axes(const Layer& layer) {
  return layer.input(1).constant() == nullptr && !has_one_unknown_axis(layer);
}

/// A Squeeze, or a Reduce that drops its axes, with a Reshape to do the dropping.
Values drop_by_reshaping(Builder& b, const Layer& layer) {
  const Value x = layer.input(0);
  const Value axes = layer.input(1);
  const auto* reduce = layer.as<Reduce>();
  const Value kept = reduce != nullptr ? b.emit(Reduce{reduce->operation, true}, {x, axes}) : x;
  return {b.reshape(kept, shape_without(b, x, axes, layer.output().rank()))};
}

bool only_adds_axes(const Layer& layer) {
  if (!layer.traits().only_reshapes || !layer.input(0).type().shape || !layer.output().type().shape) return false;
  Shape before = layer.input(0).shape();
  Shape after = layer.output().shape();
  if (after.size() <= before.size()) return false;
  for (Shape* shape : {&before, &after}) std::erase(*shape, 1);
  return before.may_equal(after);
}

/// The window over the spatial axes from `first` up to, but not including, `last`.
Window window_part(Window window, std::size_t first, std::size_t last) {
  for (Ints* list : {&window.kernel, &window.strides, &window.dilations, &window.pads_begin, &window.pads_end}) {
    *list = Ints(list->begin() + static_cast<std::ptrdiff_t>(first), list->begin() + static_cast<std::ptrdiff_t>(last));
  }
  return window;
}

/// [positions, taps]: the place on the first spatial axis that each tap covers, the padding included.
Value tap_places(Builder& b, const Window& window, Value positions) {
  const Value starts = b.unsqueeze(b.mul(b.iota(positions), window.strides[0]), {1});
  return b.add(starts, b.mul(b.iota(b.list({window.kernel[0]})), window.dilations[0]));
}

/// [N, C, D, ...] as [N * D, C, ...].
Value depth_into_batch(Builder& b, Value x) {
  const Value shape = b.concat({b.dim_product(x, {0, 2}), b.dim(x, 1), b.dims(x, index_range(3, x.rank()))});
  return b.reshape(b.swap_axes(x, 1, 2), shape);
}

Value depth_from_batch(Builder& b, Value x, Value batch, Value depth) {
  return b.swap_axes(b.reshape(x, b.concat({batch, depth, b.dims(x, index_range(1, x.rank()))})), 1, 2);
}

/// [A, B, C, ...] as [A, B * C, ...].
Value merge_channels(Builder& b, Value x) {
  return b.reshape(x, b.concat({b.dim(x, 0), b.dim_product(x, {1, 2}), b.dims(x, index_range(3, x.rank()))}));
}

/// The taps of the first spatial axis become input channels, and its positions become images.
Value convolve_slices(Builder& b, const Convolution& layer, Value x, Value weights) {
  const Window& window = layer.window;
  if (window.auto_pad != Window::AutoPad::none) {
    throw Error("auto_pad over so many axes needs a static input size", "set it with --input");
  }
  Ints begin(x.rank(), 0);
  Ints end(x.rank(), 0);
  begin[2] = window.pads_begin[0];
  end[2] = window.pads_end[0];
  const Value padded = b.pad(x, begin, end);
  const Value depth = b.add(b.div(b.sub(b.dim(padded, 2), window.span(0)), window.strides[0]), 1);
  const Value taps = b.gather(padded, b.swap_axes(tap_places(b, window, depth), 0, 1), 2);
  const Value y = b.emit(Convolution{window_part(window, 1, window.rank()), layer.groups},
                         {depth_into_batch(b, merge_channels(b, taps)), merge_channels(b, weights)});
  return depth_from_batch(b, y, b.dim(x, 0), depth);
}

/// The taps of the first spatial axis become output channels, which a matrix of zeros and ones then adds up.
Value deconvolve_slices(Builder& b, const Deconvolution& layer, Value x, Value weights) {
  const Window& window = layer.window;
  const Deconvolution rest{window_part(window, 1, window.rank()), layer.groups,
                           Ints(layer.output_padding.begin() + 1, layer.output_padding.end())};
  const Value depth = b.dim(x, 2);
  const Value slices = b.emit(rest, {depth_into_batch(b, x), merge_channels(b, weights)});
  const Value y = depth_from_batch(b, slices, b.dim(x, 0), depth);
  const Value outer = b.concat({b.dim(y, 0), b.div(b.dim(y, 1), window.kernel[0])});
  const Value inner = b.dim_product(y, index_range(3, y.rank()));
  const Value columns = b.reshape(y, b.concat({outer, b.mul(depth, window.kernel[0]), inner}));

  const std::int64_t margin =
      window.span(0) - window.strides[0] + layer.output_padding[0] - window.pads_begin[0] - window.pads_end[0];
  const Value length = b.add(b.mul(depth, window.strides[0]), margin);
  const Value places = b.reshape(b.swap_axes(tap_places(b, window, depth), 0, 1), Ints{-1});
  const Value covers = b.equal(b.unsqueeze(b.add(b.iota(length), window.pads_begin[0]), {1}), places);
  return b.reshape(b.matmul(b.cast(covers, x.element()), columns),
                   b.concat({outer, length, b.dims(y, index_range(3, y.rank()))}));
}

/// Maxima and averages are separable.
Value pool_axis_by_axis(Builder& b, const Pooling& layer, Value x) {
  require(!layer.with_indices, "OpenVINO finds no indices over more than {} axes", kMostSpatialAxes);
  for (std::size_t axis = 0; axis < layer.window.rank(); ++axis) {
    Pooling single = layer;
    single.window = window_part(layer.window, axis, axis + 1);
    const Value lines = b.emit(single, {b.swap_axes(around_axis(b, x, axis + 2), 1, 2)});
    x = b.reshape(b.swap_axes(lines, 1, 2), shape_with(b, x, axis + 2, b.dim(lines, 2)));
  }
  return x;
}

}  // namespace

Values skip_empty_work(Builder& b, const Layer& layer) {
  const auto is_empty = [](Value value) { return value.type().is_static() && value.shape().element_count() == 0; };
  if (layer.op().traits().opaque || !std::ranges::all_of(layer.outputs(), is_empty)) return {};
  Values outputs;
  for (const Value output : layer.outputs()) {
    outputs.push_back(b.constant(Tensor::zeros(output.element(), output.shape().to_ints())));
  }
  return outputs;
}

/// OpenVINO gives the largest finite number where an infinity is due.
Values reduce_nothing(Builder& b, const Layer& layer) {
  using enum Reduce::Operation;
  const auto* source = layer.as<Reduce>();
  if (source == nullptr || (source->operation != max && source->operation != min)) return {};
  const Value x = layer.input(0);
  if (x.shape().element_count() != 0) return {};
  const ElementType element = x.element();
  const double top = is_float(element) ? std::numeric_limits<double>::infinity() : highest_value(element);
  const double bottom = is_float(element) ? -top : lowest_value(element);
  const Value sums = b.emit(Reduce{sum, source->keep_dims}, {b.cast(x, f32), layer.input(1)});
  return {b.filled(element, source->operation == max ? bottom : top, b.shape_of(sums))};
}

/// OpenVINO moves new axes of size 1 behind a reduction, and counts them as if it dropped its axes. So it does.
Values drop_axes_after_unsqueezing(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Reduce>();
  if (source == nullptr || !source->keep_dims || !only_adds_axes(layer.input(0).producer())) return {};
  const std::optional<Ints> axes = constant_ints(layer.input(1));
  if (!axes || axes->empty()) return {};
  return {b.unsqueeze(b.reduce(source->operation, layer.input(0), *axes, false),
                      normalize_axes(*axes, layer.output().rank()))};
}

/// The plugin's logical reductions need constant axes, and it cannot tell the rank that dropping several leaves.
Values reduce_unknown_axes(Builder& b, const Layer& layer) {
  using enum Reduce::Operation;
  const auto* source = layer.as<Reduce>();
  if (source == nullptr || layer.input(1).constant() != nullptr) return {};
  const Value x = layer.input(0);
  const Value axes = layer.input(1);
  if (x.element() == boolean) {
    const Reduce extreme{source->operation == logical_or ? max : min, source->keep_dims};
    return {b.less(0, b.emit(extreme, {b.cast(x, f32), axes}))};
  }
  return !source->keep_dims && has_several_unknown_axes(layer) ? drop_by_reshaping(b, layer) : Values();
}

Values squeeze_unknown_axes(Builder& b, const Layer& layer) {
  return layer.is<Squeeze>() && has_several_unknown_axes(layer) ? drop_by_reshaping(b, layer) : Values();
}

Values drop_unknown_axis(Builder& b, const Layer& layer) {
  const bool drops = layer.is<Squeeze>() || (layer.is<Reduce>() && !layer.as<Reduce>()->keep_dims);
  return drops && has_one_unknown_axis(layer) ? drop_by_reshaping(b, layer) : Values();
}

/// OpenVINO takes the extreme of two joined tensors for their elementwise one, whatever their sizes on that axis.
Values reduce_pieces_apart(Builder& b, const Layer& layer) {
  using enum Reduce::Operation;
  const auto* op = layer.as<Reduce>();
  if (op == nullptr || (op->operation != min && op->operation != max)) return {};
  const Layer& concat = layer.input(0).producer();
  const std::optional<Ints> axes = constant_ints(layer.input(1));
  if (!concat.is<Concat>() || concat.inputs().size() != 2 || !axes || axes->size() != 1) return {};
  const std::size_t axis = concat.as<Concat>()->axis;
  if (normalize_axis(axes->front(), concat.output().rank()) != axis) return {};
  const Value first = b.emit(*op, {concat.input(0), layer.input(1)});
  const Value second = b.emit(*op, {concat.input(1), layer.input(1)});
  return {op->operation == max ? b.max(first, second) : b.min(first, second)};
}

Values unsqueeze_unknown_axes(Builder& b, const Layer& layer) {
  if (layer.as<Unsqueeze>() == nullptr || layer.input(1).constant() != nullptr) return {};
  const Value x = layer.input(0);
  const std::size_t rank = layer.output().rank();
  const Value ones = b.list(Ints(rank, 1));
  if (x.rank() == 0) return {b.reshape(x, ones)};
  return {
      b.reshape(x, b.emit(ScatterElements{}, {ones, other_axes(b, layer.input(1), rank, x.rank()), b.shape_of(x)}))};
}

/// The plugin's Tile can scramble its result if its shape is dynamic.
Values tile_by_broadcasting(Builder& b, const Layer& layer) {
  if (!layer.is<Tile>() || (layer.input(1).constant() != nullptr && layer.output().type().is_static())) return {};
  Value x = layer.input(0);
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const Value count = entry(b, b.cast(layer.input(1), i64), axis);
    if (is_all(count, 1)) continue;
    const Value size = b.dim(x, static_cast<std::int64_t>(axis));
    // Broadcasting takes one more axis, so where that would be too many, the others are merged.
    const bool has_room = x.rank() < kMostKernelAxes;
    const std::size_t new_axis = has_room ? axis : 1;
    const Value spread = b.unsqueeze(has_room ? x : around_axis(b, x, axis), {static_cast<std::int64_t>(new_axis)});
    const Value copies = b.broadcast(spread, shape_with(b, spread, new_axis, count));
    x = b.reshape(copies, shape_with(b, x, axis, b.mul(count, size)));
  }
  return {x};
}

/// Biases have been separated by now.
Values split_high_rank_windows(Builder& b, const Layer& layer) {
  if (const auto* source = layer.as<Convolution>(); source != nullptr && source->window.rank() > kMostSpatialAxes) {
    return {convolve_slices(b, *source, layer.input(0), layer.input(1))};
  }
  if (const auto* source = layer.as<Deconvolution>(); source != nullptr && source->window.rank() > kMostSpatialAxes) {
    return {deconvolve_slices(b, *source, layer.input(0), layer.input(1))};
  }
  if (const auto* source = layer.as<Pooling>(); source != nullptr && source->window.rank() > kMostSpatialAxes) {
    return {pool_axis_by_axis(b, *source, layer.input(0))};
  }
  return {};
}

/// Several of OpenVINO's own rewrites move a Reduce, and miscount its negative axes.
Values count_reduced_axes_from_the_front(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Reduce>();
  const std::optional<Ints> axes = op != nullptr ? constant_ints(layer.input(1)) : std::nullopt;
  if (!axes || std::ranges::none_of(*axes, [](std::int64_t axis) { return axis < 0; })) return {};
  return {b.reduce(op->operation, layer.input(0), *axes, op->keep_dims)};
}

/// OpenVINO swaps the two layers, and keeps the axis as it is though the rank has changed.
Values count_new_axes_from_the_front(Builder& b, const Layer& layer) {
  const std::optional<Ints> axes = layer.is<Unsqueeze>() ? constant_ints(layer.input(1)) : std::nullopt;
  if (!axes || axes->empty() || std::ranges::min(*axes) >= 0) return {};
  const auto reduces = [](const Use& use) { return use.layer->is<Reduce, Pooling>(); };
  if (std::ranges::none_of(layer.output().uses(), reduces)) return {};
  return {b.unsqueeze(layer.input(0), normalize_axes(*axes, layer.output().rank()))};
}

}  // namespace onnx2ir::opset
