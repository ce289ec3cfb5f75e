// Operators that join tensors, take parts of them, or add borders.

#include "ir/layers/slicing.hpp"

#include <array>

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
  Values sizes(count - 1, piece);
  sizes.push_back(b.sub(total, b.mul(piece, count - 1)));
  return b.concat(sizes);
}

Values split(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const std::size_t axis = node.axis(0, x.rank());
  const std::size_t count = node.output_count();
  const auto outputs = static_cast<std::int64_t>(count);
  require(count > 0 && node.integer("num_outputs", outputs) == outputs, "num_outputs is not the number of outputs");
  Value sizes = node.list_operand(b, "split", 1, 13);
  if (!sizes || sizes.shape().element_count() == 0) {
    sizes = equal_sizes(b, b.dim(x, static_cast<std::int64_t>(axis)), count);
  }
  require(sizes.shape().may_equal({outputs}), "{} sizes do not suit {} outputs", sizes.shape().element_count(), count);
  return b.emit_all(Split{axis}, {x, sizes});
}

Values slice(Builder& b, const OnnxNode& node) {
  const bool by_inputs = node.opset() >= 10;
  const Value starts = by_inputs ? node.input(1) : b.list(node.required<Ints>("starts"));
  const Value ends = by_inputs ? node.input(2) : b.list(node.required<Ints>("ends"));
  const Value axes = node.list_operand(b, "axes", 3, 10);
  const Value steps = node.optional_input(4);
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

Values pad(Builder& b, const OnnxNode& node) {
  using enum Pad::Mode;
  const Value x = node.input(0);
  const bool by_inputs = node.opset() >= 11;
  const Value pads = by_inputs ? node.input(1) : b.list(node.required<Ints>(node.opset() == 1 ? "paddings" : "pads"));
  const Value given = node.optional_input(2);
  const Value value = given && given.shape().element_count() != 0 ? b.reshape(given, Ints{})
                                                                  : b.scalar(x.element(), node.number("value", 0));
  const Value axes = node.optional_input(3);
  const std::int64_t count = axes ? axes.dim(0).value() : static_cast<std::int64_t>(x.rank());
  require(pads.shape().may_equal({2 * count}), "pads has shape {}, but needs {} values", pads.shape(), 2 * count);
  const Pad layer{node.choice<Pad::Mode>("mode", {{"constant", constant}, {"edge", edge}, {"reflect", reflect}})};
  return {b.emit(layer, {x, on_every_axis(b, b.slice(pads, 0, 0, count), axes, x.rank()),
                         on_every_axis(b, b.slice(pads, 0, count, 2 * count), axes, x.rank()), value})};
}

constexpr std::array kRows{
    Row{"Concat", {1}, concat, "Concat"},      Row{"Gather", {1}, gather, "Gather"}, Row{"Pad", {1}, pad, "Pad"},
    Row{"Slice", {1}, slice, "Slice", "Crop"}, Row{"Split", {1}, split, "Split"},
};

}  // namespace

std::span<const Row> slicing_rows() { return kRows; }

}  // namespace onnx2ir::mapping
