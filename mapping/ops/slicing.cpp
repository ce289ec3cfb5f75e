// Operators that join tensors, take parts of them, or add borders.

#include "ir/layers/slicing.hpp"

#include <array>
#include <optional>

#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

Values concat(Builder& b, const OnnxNode& node) {
  return {
      b.concat(node.all_inputs(), node.opset() < 4 ? node.integer("axis", 1) : node.required<std::int64_t>("axis"))};
}

/// Equal pieces, the last one smaller if the size does not divide.
Value equal_sizes(Builder& b, Value total, std::size_t count) {
  const Value piece = b.div(b.add(total, count - 1), count);
  const Value last = b.sub(total, b.mul(piece, count - 1));
  if (piece.constant() != nullptr && last.constant() != nullptr) {
    Ints known(count, piece.constant()->int_at(0));
    known.back() = last.constant()->int_at(0);
    return b.list(known);
  }
  Values sizes(count - 1, piece);
  sizes.push_back(last);
  return b.concat(sizes);
}

Values split(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const std::size_t axis = node.axis(0, x.rank());
  const std::size_t count = node.output_count();
  const auto outputs = static_cast<std::int64_t>(count);
  require(count > 0 && node.integer("num_outputs", outputs) == outputs, "num_outputs is not the number of outputs");
  Value sizes = node.list_operand(b, "split", 1, 13);
  if (node.opset() == 1 && node.optional_input(1)) sizes = b.cast(node.input(1), ElementType::i64);
  if (!sizes || sizes.shape().element_count() == 0) {
    sizes = equal_sizes(b, b.dim(x, static_cast<std::int64_t>(axis)), count);
  }
  require(sizes.shape().may_equal({outputs}), "{} sizes do not suit {} outputs", sizes.shape().element_count(), count);
  return b.emit_all(Split{axis}, {x, sizes});
}

/// For starts, ends and optional steps whose length is known only at run time. Axes that they omit are kept whole.
Value slice_every_axis(Builder& b, Value x, const std::array<Value, 3>& bounds, Value axes) {
  constexpr std::array<std::int64_t, 3> kWhole{0, Builder::kToTheEnd, 1};
  const Value places = axes ? from_the_front(b, axes, b.list({std::ssize(x.shape())})) : b.iota(b.dim(bounds[0], 0));
  Values operands{x};
  for (std::size_t index = 0; index < bounds.size(); ++index) {
    const Value whole = b.list(Ints(x.rank(), kWhole.at(index)));
    const Value given = bounds.at(index);
    operands.push_back(given ? b.emit(ScatterElements{}, {whole, places, b.cast(given, ElementType::i64)}) : whole);
  }
  operands.push_back(b.list(index_range(0, x.rank())));
  return b.emit(Slice{}, operands);
}

Values slice(Builder& b, const OnnxNode& node) {
  const bool by_inputs = node.opset() >= 10 || node.source().op_type == "DynamicSlice";
  const Value starts = by_inputs ? node.input(1) : b.list(node.required<Ints>("starts"));
  const Value ends = by_inputs ? node.input(2) : b.list(node.required<Ints>("ends"));
  const Value axes = by_inputs ? node.optional_input(3) : node.list_operand(b, "axes", 3, 10);
  const Value steps = node.optional_input(4);
  if (!starts.type().is_static()) return {slice_every_axis(b, node.input(0), {starts, ends, steps}, axes)};
  const auto count = static_cast<std::size_t>(starts.shape().element_count().value());
  require(count <= node.input(0).rank(), "{} starts do not suit shape {}", count, node.input(0).shape());
  const auto as_list = [&b](Value given) {
    return b.cast(given.rank() == 0 ? b.unsqueeze(given, {0}) : given, ElementType::i64);
  };
  return {
      b.emit(Slice{}, {node.input(0), as_list(starts), as_list(ends), steps ? as_list(steps) : b.list(Ints(count, 1)),
                       axes ? as_list(axes) : b.list(index_range(0, count))})};
}

Values gather(Builder& b, const OnnxNode& node) {
  return {b.gather(node.input(0), node.input(1), node.integer("axis", 0))};
}

/// One amount per axis, from one per entry of `axes`.
Value on_every_axis(Builder& b, Value amounts, Value axes, std::size_t rank) {
  if (!axes) return amounts;
  const Value positive = b.eltwise(Eltwise::Operation::floor_mod, b.cast(axes, ElementType::i64), rank);
  const Value is_listed = b.equal(b.unsqueeze(b.list(index_range(0, rank)), {1}), positive);
  return b.reduce(Reduce::Operation::sum, b.select(is_listed, amounts, 0), {1}, false);
}

bool is_known_zero(Value amount) { return amount.constant() != nullptr && amount.constant()->int_at(0) == 0; }

/// Pads an axis with copies of what remains of it after cropping, which are either all alike or mirrored in turn.
Value pad_periodically(Builder& b, Value x, std::int64_t axis, Value begin, Value end, bool mirrored) {
  if (is_known_zero(begin) && is_known_zero(end)) return x;
  const Value size = b.dim(x, axis);
  const Value first = b.max(b.sub(0, begin), 0);
  const Value kept = b.add(b.sub(size, first), b.min(end, 0));
  const Value period = b.max(mirrored ? b.mul(b.sub(kept, 1), 2) : kept, 1);
  const Value places = b.sub(b.iota(b.add(size, b.add(begin, end))), b.max(begin, 0));
  const Value phase = b.eltwise(Eltwise::Operation::floor_mod, places, period);
  return b.gather(x, b.add(first, mirrored ? b.min(phase, b.sub(period, phase)) : phase), axis);
}

/// Whether one reflection is known not to be enough.
bool exceeds_mirror(Value x, Value amounts) {
  const Shape known = amounts.facts().contents().value_or(Shape());
  for (std::size_t axis = 0; axis < known.size(); ++axis) {
    const Dim room = x.shape()[axis] - known[axis];
    if (room.is_static() && room.value() <= 0 && known[axis] != 0) return true;
  }
  return false;
}

Values pad(Builder& b, const OnnxNode& node) {
  using enum Pad::Mode;
  const Value x = node.input(0);
  const bool by_inputs = node.opset() >= 11 || !node.source().domain.empty();
  Value pads = by_inputs ? node.input(1) : b.list(node.required<Ints>(node.opset() == 1 ? "paddings" : "pads"));
  const Value given = node.optional_input(2);
  const Value value = given && given.shape().element_count() != 0 ? b.reshape(given, Ints{})
                                                                  : b.scalar(x.element(), node.number("value", 0));
  const Value axes = node.optional_input(3);
  const Dim count = axes ? axes.dim(0) : Dim(std::ssize(x.shape()));
  if (pads.rank() == 2 && pads.dim(0) == 1) pads = b.squeeze(pads, {0});
  require(pads.shape().may_equal({count * 2}), "pads has shape {}, but needs {} values", pads.shape(), count * 2);
  if (!pads.type().is_static() && count.is_static()) pads = b.reshape(pads, {count.value() * 2});
  const Value middle = axes ? b.dim(axes, 0) : b.list({count.value()});
  const Value begin = on_every_axis(b, b.slice(pads, 0, b.list({0}), middle), axes, x.rank());
  const Value end = on_every_axis(b, b.slice(pads, 0, middle, b.mul(middle, 2)), axes, x.rank());
  const auto mode = node.choice<std::optional<Pad::Mode>>(
      "mode", {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"wrap", std::nullopt}});
  if (mode && (mode != reflect || (!exceeds_mirror(x, begin) && !exceeds_mirror(x, end)))) {
    return {b.emit(Pad{*mode}, {x, begin, end, value})};
  }
  Value padded = x;
  for (std::int64_t axis = 0; axis < std::ssize(x.shape()); ++axis) {
    padded = pad_periodically(b, padded, axis, entry(b, begin, axis), entry(b, end, axis), mode.has_value());
  }
  return {padded};
}

/// An odd element is added or removed at the end.
Values center_crop_pad(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Ints axes = normalize_axes(node.attribute("axes", index_range(0, x.rank())), x.rank());
  const Value sizes = b.cast(node.input(1), ElementType::i64);
  require(sizes.shape().may_equal({std::ssize(axes)}), "shape {} does not suit {} axes", sizes.shape(), axes.size());
  const Value growth = on_every_axis(b, b.sub(sizes, b.dims(x, axes)), b.list(axes), x.rank());
  const Value begin = b.div(growth, 2);
  return {b.emit(Pad{}, {x, begin, b.sub(growth, begin), b.scalar(x.element(), 0)})};
}

}  // namespace

std::span<const Row> slicing_rows() {
  static constexpr std::array kRows{
      Row{"CenterCropPad", {18}, center_crop_pad, "Pad"},
      Row{"Concat", {1}, concat, "Concat"},
      Row{"Gather", {1}, gather, "Gather"},
      Row{"Pad", {1}, pad, "Pad"},
      Row{"Slice", {1}, slice, "Slice", "Crop"},
      Row{"Split", {1}, split, "Split"},
      Row{"DynamicSlice", {1}, slice, "Slice", "Crop"},
      Row{"com.microsoft.Pad", {1}, pad, "Pad"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
