// Operators that ask for or change a tensor's shape.

#include "ir/layers/reshaping.hpp"

#include <algorithm>
#include <array>

#include "ir/index_arithmetic.hpp"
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
  if (axes && axes.shape().element_count() != 0)
    return {b.emit(Squeeze{}, {x, x.type().shape ? without_repeats(b, axes, x.rank()) : axes})};
  Ints ones = index_range(0, x.rank());
  std::erase_if(ones, [&](std::int64_t axis) {
    return x.dim(axis).is_static() ? x.dim(axis) != 1 : !node.decide(b.equal(b.squeeze(b.dim(x, axis), {0}), 1));
  });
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

Values tile_one_axis(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const auto number = [&](std::size_t index) { return b.reshape(b.cast(node.input(index), ElementType::i64), Ints{}); };
  const Value axis = from_the_front(b, number(2), b.list({std::ssize(x.shape())}));
  return {b.emit(Tile{}, {x, b.select(b.equal(b.list(index_range(0, x.rank())), axis), number(1), 1)})};
}

std::int64_t block_size(const OnnxNode& node) {
  const std::int64_t block = node.required<std::int64_t>("blocksize");
  require(block > 0, "blocksize {} is not positive", block);
  require(node.input(0).rank() == 4, "needs [N, C, H, W], but has shape {}", node.input(0).shape());
  return block;
}

Values depth_to_space(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const std::int64_t block = block_size(node);
  const Value blocks = b.list({block, block});
  const Value channels = b.div(b.dim(x, 1), checked_multiply(block, block));
  const bool blocks_first = node.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  const Value depth = blocks_first ? b.concat({blocks, channels}) : b.concat({channels, blocks});
  const Value split = b.reshape(x, b.concat({b.dim(x, 0), depth, b.dims(x, {2, 3})}));
  const Value moved = b.permute(split, blocks_first ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3});
  return {b.reshape(moved, b.concat({b.dim(x, 0), channels, b.mul(b.dims(x, {2, 3}), block)}))};
}

Values space_to_depth(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value block = b.list({block_size(node)});
  const Value height = b.div(b.dim(x, 2), block);
  const Value width = b.div(b.dim(x, 3), block);
  const Value split = b.reshape(x, b.concat({b.dims(x, {0, 1}), height, block, width, block}));
  const Value channels = b.mul(b.dim(x, 1), b.mul(block, block));
  const bool blocks_first = node.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  return {b.reshape(b.permute(split, blocks_first ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4}),
                    b.concat({b.dim(x, 0), channels, height, width}))};
}

Values expand_dims(Builder& b, const OnnxNode& node) {
  return {b.emit(Unsqueeze{}, {node.input(0), b.reshape(b.cast(node.input(1), ElementType::i64), {1})})};
}

}  // namespace

std::span<const Row> reshaping_rows() {
  static constexpr std::array kRows{
      Row{"DepthToSpace", {1}, depth_to_space, "Reshape, Permute"},
      Row{"Expand", {8}, expand, "Broadcast"},
      Row{"Flatten", {1}, flatten, "Reshape"},
      Row{"Reshape", {1}, reshape, "Reshape"},
      Row{"Shape", {1}, shape, "ShapeOf, or a constant"},
      Row{"Size", {1}, size, "ShapeOf and Reduce, or a constant"},
      Row{"SpaceToDepth", {1}, space_to_depth, "Reshape, Permute"},
      Row{"Squeeze", {1}, squeeze, "Squeeze", "Reshape"},
      Row{"Tile", {6}, tile, "Tile"},
      Row{"Tile", {1, 5}, tile_one_axis, "Tile"},
      Row{"Transpose", {1}, transpose, "Permute"},
      Row{"Unsqueeze", {1}, unsqueeze, "Unsqueeze", "Reshape"},
      Row{"com.microsoft.ExpandDims", {1}, expand_dims, "Unsqueeze", "Reshape"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
