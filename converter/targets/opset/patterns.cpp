// Layers that OpenVINO would take for a pattern which they only resemble, or move to where they do not belong.

#include <algorithm>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

using Operation = Eltwise::Operation;

/// For a Reduce that drops these axes.
Values squeezed_apart(Builder& b, const Layer& reduce, const Ints& axes) {
  return {b.squeeze(b.emit(Reduce{reduce.as<Reduce>()->operation, true}, reduce.inputs()), axes)};
}

}  // namespace

/// OpenVINO moves a Transpose past the layer, and does not see that the constant adds axes.
Values raise_rank_first(Builder& b, const Layer& layer) {
  if (!layer.is<Eltwise, Select>() || !layer.output().type().shape) return {};
  const std::size_t rank = layer.output().rank();
  const auto is_short = [rank](Value x) { return x.constant() == nullptr && x.rank() < rank; };
  const auto is_full = [rank](Value x) { return x.constant() == nullptr && x.rank() == rank; };
  if (std::ranges::none_of(layer.inputs(), is_short) || std::ranges::any_of(layer.inputs(), is_full)) return {};
  Values inputs = layer.inputs();
  for (Value& input : inputs) {
    if (is_short(input)) input = b.unsqueeze(input, index_range(0, rank - input.rank()));
  }
  return b.emit_all(layer.op(), inputs);
}

/// The patterns of LayerNorm and RMSNorm do not ask whether their means keep their axes.
Values squeeze_mean_apart(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Reduce>();
  if (op == nullptr || op->operation != Reduce::Operation::mean || op->keep_dims) return {};
  const std::optional<Ints> axes = constant_ints(layer.input(1));
  const auto is_arithmetic = [](const Use& use) { return use.layer->is<Eltwise>(); };
  if (!axes || layer.output().rank() == 0 || std::ranges::none_of(layer.output().uses(), is_arithmetic)) return {};
  return squeezed_apart(b, layer, *axes);
}

/// OpenVINO drops the layer that moves an axis of 1 in the result.
Values squeeze_before_reshaping(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Reduce>();
  if (op == nullptr || op->keep_dims || !layer.output().type().shape) return {};
  const std::optional<Ints> axes = constant_ints(layer.input(1));
  const auto reshapes = [](const Use& use) { return use.input == 0 && use.layer->is<Reshape, Permute>(); };
  if (!axes || std::ranges::count(layer.output().shape(), 1) == 0) return {};
  if (std::ranges::none_of(layer.output().uses(), reshapes)) return {};
  return squeezed_apart(b, layer, *axes);
}

Values squeeze_scalar_apart(Builder& b, const Layer& layer) {
  if (!layer.is<Reduce>() || layer.output().type().shape != Shape() || layer.input(0).rank() == 0) return {};
  const Value list = b.reshape(layer.input(0), {-1});
  return {b.squeeze(b.reduce(layer.as<Reduce>()->operation, list, {0}, true), {0})};
}

/// OpenVINO moves a reshaping before the reduction behind it, merges one after it, and loses track of the shapes.
Values shield_from_reshaping(Builder& b, const Layer& layer) {
  if (!layer.is<Reduce>()) return {};
  const auto reshapes = [](const Use& use) { return use.layer->traits().only_reshapes; };
  const bool is_before = layer.input(0).producer().traits().only_reshapes;
  const bool is_after = !layer.as<Reduce>()->keep_dims && std::ranges::any_of(layer.output().uses(), reshapes);
  if (!is_before && !is_after) return {};
  const auto shielded = [&b](Value x) {
    return b.eltwise(x.element() == ElementType::boolean ? Operation::logical_or : Operation::max, x, x);
  };
  const Value y = b.emit(layer.op(), {is_before ? shielded(layer.input(0)) : layer.input(0), layer.input(1)});
  return {is_after ? shielded(y) : y};
}

/// The plugin computes in place after the reshaping, and so overwrites what others have yet to read.
Values copy_before_reshaping(Builder& b, const Layer& layer) {
  if (!layer.traits().only_reshapes || layer.input(0).constant() != nullptr) return {};
  const Value x = layer.input(0);
  const auto is_elementwise = [](const Use& use) {
    return (use.layer->traits().elementwise || use.layer->is<ScaleShift>()) &&
           same_shape(use.layer->input(use.input), use.layer->output());
  };
  if (!is_float(x.element()) || !x.type().is_static() || has_one_reader(x)) return {};
  if (std::ranges::none_of(layer.output().uses(), is_elementwise)) return {};
  Values inputs = layer.inputs();
  inputs[0] = b.max(x, x);
  return b.emit_all(layer.op(), inputs);
}

Values select_flat(Builder& b, const Layer& layer) {
  constexpr std::size_t kMostAxes = 5;
  if (!layer.is<Select>() || !layer.output().type().shape || layer.output().rank() <= kMostAxes) return {};
  Values inputs = layer.inputs();
  Value whole = inputs[0];
  for (const Value input : inputs) whole = b.broadcast(whole, b.shape_of(input));
  const Value shape = b.shape_of(whole);
  for (Value& input : inputs) input = b.reshape(b.broadcast(input, shape), {-1});
  return {b.reshape(b.emit(layer.op(), inputs), shape)};
}

/// OpenVINO drops any Convert before a NonZero.
Values compare_before_non_zero(Builder& b, const Layer& layer) {
  const Value x = layer.is<NonZero>() ? layer.input(0) : Value();
  if (!x || !xml::original(x.producer().op()).is<Cast>() || x.element() == ElementType::boolean) return {};
  if (converts_exactly(x.producer().input(0).element(), x.element())) return {};
  return b.emit_all(layer.op(), {b.eltwise(Operation::not_equal, x, 0)});
}

/// The plugin may run the PReLU inside the layer that computes its slopes, with the operands swapped.
Values select_computed_slopes(Builder& b, const Layer& layer) {
  if (!is_eltwise(layer, Operation::prelu) || layer.input(1).constant() != nullptr) return {};
  const Value x = layer.input(0);
  return {b.select(b.less(x, 0), b.mul(x, layer.input(1)), x)};
}

/// OpenVINO takes whatever a Reshape reads as its target to be positive, and drops an Abs of that.
Values take_magnitude_of_sizes(Builder& b, const Layer& layer) {
  if (!is_activation(layer, Activation::Function::abs) || !layer.output().facts().symbolic) return {};
  const Value x = layer.input(0);
  return {b.select(b.less(x, 0), b.sub(0, x), x)};
}

/// OpenVINO takes a Gather along a new axis for the undoing of that, however many indices it has.
Values repeat_instead_of_gathering(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Gather>();
  if (op == nullptr || !layer.input(0).producer().traits().only_reshapes || layer.input(1).rank() == 0) return {};
  const Value x = layer.input(0);
  if (x.shape()[op->axis] != 1 || layer.input(1).constant() == nullptr) return {};
  const Value indices = layer.input(1);
  const Value spread = b.unsqueeze(x, index_range(op->axis, op->axis + indices.rank() - 1));
  return {b.broadcast(spread, b.concat({b.shape_of(indices), b.list(Ints(x.rank() - 1 - op->axis, 1))}))};
}

/// OpenVINO merges the two itself, and loses the name of the result.
Values gather_list_at_once(Builder& b, const Layer& layer) {
  if (!layer.traits().only_reshapes || layer.input(0).made_by<Gather>() == nullptr) return {};
  if (layer.input(0).rank() != 0 || layer.output().type().shape != Shape{1}) return {};
  const Layer& gather = layer.input(0).producer();
  return {b.gather(gather.input(0), b.unsqueeze(gather.input(1), {0}))};
}

/// Where one reader can do without a Broadcast, OpenVINO drops it for all.
Values skip_needless_broadcast(Builder& b, const Layer& layer) {
  for (std::size_t index = 0; layer.is<Eltwise>() && index < 2; ++index) {
    const Value x = layer.input(index);
    if (!x.producer().is<Broadcast>() || x.has_one_use() || layer.input(1 - index) == x) continue;
    if (!same_shape(layer.input(1 - index), layer.output())) continue;
    Values inputs = layer.inputs();
    inputs[index] = x.producer().input(0);
    return b.emit_all(layer.op(), inputs);
  }
  return {};
}

/// OpenVINO compares the two shapes at places that the shorter lacks.
Values raise_rank_of_broadcast(Builder& b, const Layer& layer) {
  if (!layer.is<Eltwise>() || !layer.output().type().shape) return {};
  Values inputs = layer.inputs();
  for (Value& x : inputs) {
    if (!xml::original(x.producer().op()).is<Broadcast>()) continue;
    if (x.type().is_static() && layer.output().type().is_static()) continue;
    x = b.unsqueeze(x, index_range(0, layer.output().rank() - x.rank()));
  }
  return inputs == layer.inputs() ? Values() : b.emit_all(layer.op(), inputs);
}

Values select_scalar_slope(Builder& b, const Layer& layer) {
  const bool is_leaky = is_activation(layer, Activation::Function::relu) && layer.as<Activation>()->alpha != 0;
  if ((!is_leaky && !is_eltwise(layer, Operation::prelu)) || layer.input(0).rank() > 0) return {};
  const Value x = layer.input(0);
  return {b.select(b.less(x, 0), is_leaky ? b.mul(x, layer.as<Activation>()->alpha) : b.mul(x, layer.input(1)), x)};
}

/// With a batch of 1, the pieces of a Concat along the channels are computed in place, and so a constant never arrives.
Values join_constants_flat(Builder& b, const Layer& layer) {
  const auto* concat = layer.as<Concat>();
  if (concat == nullptr || concat->axis != 1 || !layer.output().type().is_static() || layer.output().dim(0) != 1)
    return {};
  Values pieces = layer.inputs();
  if (std::ranges::none_of(pieces, [](Value piece) { return needs_only_constants(piece.producer()); })) return {};
  for (Value& piece : pieces) piece = b.reshape(piece, {-1});
  return {b.reshape(b.concat(pieces), layer.output().shape().to_ints())};
}

}  // namespace onnx2ir::opset
