// Operators that ask for or change a tensor's shape.

#include "ir/layers/reshaping.hpp"

#include <algorithm>
#include <array>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

Values shape(Builder& b, const OnnxNode& node) {
  const std::int64_t start = node.integer("start", 0);
  const std::int64_t end = node.integer("end", Builder::kToTheEnd);
  const Value whole = b.shape_of(node.input(0));
  return {start == 0 && end == Builder::kToTheEnd ? whole : b.slice(whole, 0, start, end)};
}

Values size(Builder& b, const OnnxNode& node) {
  return {b.reduce(Reduce::Operation::prod, b.shape_of(node.input(0)), {0}, false)};
}

Values reshape(Builder& b, const OnnxNode& node) {
  const Value target = node.opset() < 5 ? b.list(node.required<Ints>("shape")) : node.input(1);
  return {b.emit(Reshape{!node.flag("allowzero")}, {node.input(0), target})};
}

Values flatten(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const bool at_the_end = node.integer("axis", 1) == static_cast<std::int64_t>(x.rank());
  return {b.flatten(x, at_the_end ? x.rank() : node.axis(1, x.rank()))};
}

Values squeeze(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value axes = node.list_operand(b, "axes", 1, 13);
  if (axes && axes.shape().element_count() != 0) return {b.emit(Squeeze{}, {x, axes})};
  if (!x.type().is_static()) {
    throw Error("without axes, the rank of the result depends on sizes known only at run time",
                "name the axes in the model, or fix the sizes with --input");
  }
  Ints ones = index_range(0, x.rank());
  std::erase_if(ones, [x](std::int64_t axis) { return x.dim(axis) != 1; });
  return {b.squeeze(x, ones)};
}

Values unsqueeze(Builder& b, const OnnxNode& node) {
  const Value axes = node.opset() < 13 ? b.list(node.required<Ints>("axes")) : node.input(1);
  return {b.emit(Unsqueeze{}, {node.input(0), axes})};
}

Values transpose(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  Ints reversed = index_range(0, x.rank());
  std::ranges::reverse(reversed);
  return {b.permute(x, node.attribute("perm", reversed))};
}

Values expand(Builder& b, const OnnxNode& node) { return {b.broadcast(node.input(0), node.input(1))}; }

Values tile(Builder& b, const OnnxNode& node) { return {b.emit(Tile{}, {node.input(0), node.input(1)})}; }

constexpr std::array kRows{
    Row{"Expand", {8}, expand, "Broadcast"},
    Row{"Flatten", {1}, flatten, "Reshape"},
    Row{"Reshape", {1}, reshape, "Reshape"},
    Row{"Shape", {1}, shape, "ShapeOf, or a constant"},
    Row{"Size", {1}, size, "ShapeOf and Reduce, or a constant"},
    Row{"Squeeze", {1}, squeeze, "Squeeze", "Reshape"},
    Row{"Tile", {6}, tile, "Tile"},
    Row{"Transpose", {1}, transpose, "Permute"},
    Row{"Unsqueeze", {1}, unsqueeze, "Unsqueeze", "Reshape"},
};

}  // namespace

std::span<const Row> reshaping_rows() { return kRows; }

}  // namespace onnx2ir::mapping
