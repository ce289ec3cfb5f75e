#include <algorithm>

#include <ranges>
#include "converter/passes/passes.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::passes {
namespace {

/// One Reshape with a constant target, if `shape` can be put so: 0 for a size that x has there too, and a single -1.
Values reshape_by_constant(Builder& b, Value x, const std::optional<Shape>& shape) {
  if (!shape || !x.type().shape) return {};
  if (*shape == x.shape()) return {x};
  if (shape->is_static()) return {b.reshape(x, shape->to_ints())};
  Ints target;
  for (const Dim& dim : *shape) {
    if (dim == 0) return {};
    const bool is_copied = target.size() < x.rank() && x.shape()[target.size()] == dim;
    const std::int64_t placeholder = is_copied ? 0 : -1;
    target.push_back(dim.is_static() ? dim.value() : placeholder);
  }
  if (std::ranges::count(target, -1) > 1) return {};
  return {b.emit(Reshape{true}, {x, b.list(target)})};
}

/// Whether only axes of size 1 change places, which leaves the elements in their order.
bool only_moves_unit_axes(const Permute& permute, const Shape& input) {
  Ints moved = permute.order;
  std::erase_if(moved, [&input](std::int64_t axis) { return input.begin()[axis] == 1; });
  return std::ranges::is_sorted(moved);
}

bool swaps_last_two_axes(Value value) {
  const auto* permute = value.made_by<Permute>();
  if (permute == nullptr || value.rank() < 2) return false;
  Ints swapped = index_range(0, value.rank());
  std::swap(swapped[value.rank() - 2], swapped.back());
  return permute->order == swapped;
}

/// A part of one repeated number is that number, repeated less.
Values shrink_fill(Builder& b, const Layer& slice) {
  const Value whole = slice.input(0);
  if (whole.made_by<Broadcast>() == nullptr || !slice.output().type().is_static()) return {};
  const Value number = whole.producer().input(0);
  if (number.shape().element_count() != 1) return {};
  return {b.broadcast(b.reshape(number, Ints{}), b.shape_of(slice.output()))};
}

/// A Reshape to a constant shape has no use for one to a computed shape, even if functions of each element lie between.
Values skip_computed_reshape(Builder& b, const Layer& layer) {
  const std::optional<Ints> target = layer.is<Reshape>() ? constant_ints(layer.input(1)) : std::nullopt;
  if (!target || std::ranges::count(*target, 0) > 0) return {};
  std::vector<const Layer*> functions;
  Value x = layer.input(0);
  for (; x.has_one_use() && x.producer().is<Activation, Clamp, Cast>(); x = x.producer().input(0))
    functions.push_back(&x.producer());
  if (!x.has_one_use() || !x.producer().is<Reshape>() || x.producer().input(1).facts().constant) return {};
  x = b.emit(layer.op(), {x.producer().input(0), layer.input(1)});
  for (const Layer* function : functions | std::views::reverse) x = b.emit(function->op(), {x});
  return {x};
}

}  // namespace

Values fold_shape(Builder& b, const Layer& layer) {
  if (layer.as<Slice>() != nullptr) return shrink_fill(b, layer);
  if (layer.as<Reshape>() == nullptr || layer.input(1).constant() != nullptr) return {};
  return reshape_by_constant(b, layer.input(0), layer.output().type().shape);
}

Values merge_reshapes(Builder& b, const Layer& layer) {
  if (!layer.traits().only_reshapes) return {};
  if (!layer.input(0).producer().traits().only_reshapes) return skip_computed_reshape(b, layer);
  const Value source = layer.input(0).producer().input(0);
  Values merged = reshape_by_constant(b, source, layer.output().type().shape);
  const auto* reshape = layer.as<Reshape>();
  if (!merged.empty() || reshape == nullptr || reshape->zero_copies) return merged;
  return {b.reshape(source, layer.input(1))};
}

Values merge_permutes(Builder& b, const Layer& layer) {
  const auto* outer = layer.as<Permute>();
  if (outer == nullptr) return {};
  const Value x = layer.input(0);
  if (const auto* inner = x.made_by<Permute>()) {
    Ints order;
    for (const std::int64_t axis : outer->order) order.push_back(inner->order.begin()[axis]);
    const Value source = x.producer().input(0);
    return {std::ranges::is_sorted(order) ? source : b.permute(source, order)};
  }
  // Beside a reshape, it can then merge with that.
  const auto is_reshape = [](const Use& use) { return use.layer->traits().only_reshapes; };
  const bool mergeable = x.producer().traits().only_reshapes && std::ranges::all_of(layer.output().uses(), is_reshape);
  if (!mergeable || !only_moves_unit_axes(*outer, x.shape())) return {};
  return reshape_by_constant(b, x, layer.output().type().shape);
}

Values fuse_transpose(Builder& b, const Layer& layer) {
  const auto* source = layer.as<MatMul>();
  if (source == nullptr || (!swaps_last_two_axes(layer.input(0)) && !swaps_last_two_axes(layer.input(1)))) return {};
  MatMul fused = *source;
  Values inputs = layer.inputs();
  const auto absorb = [](Value& input, bool& transposed) {
    if (!swaps_last_two_axes(input)) return;
    input = input.producer().input(0);
    transposed = !transposed;
  };
  absorb(inputs[0], fused.transpose_a);
  absorb(inputs[1], fused.transpose_b);
  return {b.emit(fused, inputs)};
}

}  // namespace onnx2ir::passes
