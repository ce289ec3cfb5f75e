// TopK, whose order among equal values costs time in every release, and is open in the older ones.

#include <algorithm>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/selection.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;

constexpr int kUnstableOpset = 3;

bool is_at_most(const Dim& size, std::int64_t bound) { return size.is_static() && size.value() <= bound; }

/// The k best in any order among equals.
Values unstable_top(Builder& b, const TopK& op, Value x, Value k, const Shape& shape) {
  return b.emit_all(xml::Rearranged{op, {{x.element(), shape}, {i64, shape}}, kUnstableOpset}, {x, k});
}

}  // namespace

Values arg_max_as_top_k(Builder& b, const Layer& layer) {
  const auto* source = layer.as<ArgMax>();
  if (source == nullptr) return {};
  return {b.emit_all(TopK{source->axis, source->minimum}, {layer.input(0), b.scalar(i64, 1)}).back()};
}

/// The plugin refuses to take no elements.
Values take_at_least_one(Builder& b, const Layer& layer) {
  const auto* source = layer.as<TopK>();
  if (source == nullptr) return {};
  const auto axis = static_cast<std::int64_t>(source->axis);
  const Dim& taken = layer.output().dim(axis);
  if (taken.is_static() ? taken != 0 : taken == layer.input(0).dim(axis)) return {};
  const Value x = layer.input(0);
  const Value count = b.unsqueeze(b.cast(layer.input(1), i64), {0});
  if (taken == 0 || x.dim(axis) == 0) {
    const Value nothing = b.slice(x, axis, 0, 0);
    return {nothing, b.cast(nothing, i64)};
  }
  Values outputs;
  for (const Value output : b.emit_all(*source, {x, b.squeeze(b.min(b.max(count, 1), b.dim(x, axis)), {0})})) {
    outputs.push_back(b.slice(output, axis, b.list({0}), count));
  }
  return outputs;
}

/// OpenVINO's one stable sort takes k steps for each element, where its others take log k.
Values drop_costly_tie_order(Builder& b, const Layer& layer) {
  constexpr std::int64_t kFewChosen = 8;
  // Where nothing says how many candidates there are, it takes the count of a detector to show that they are many.
  constexpr std::int64_t kFewChosenOfAnyNumber = 64;
  constexpr std::int64_t kFewCandidates = 128;
  const auto* op = layer.as<TopK>();
  // Among integers, ties are the rule.
  if (op == nullptr || !op->may_reorder_ties || !is_float(layer.input(0).element())) return {};
  const auto axis = static_cast<std::int64_t>(op->axis);
  const Dim candidates = b.graph().given_sizes.resolve(layer.input(0).dim(axis));
  const std::int64_t few = candidates.is_static() ? kFewChosen : kFewChosenOfAnyNumber;
  if (is_at_most(layer.output().dim(axis), few) || is_at_most(layer.input(0).dim(axis), kFewCandidates)) return {};
  return rearranged(b, layer, layer.inputs(), kUnstableOpset);
}

/// Sorts by value, and then settles the ties by sorting keys that are all different.
Values order_ties_by_sorting(Builder& b, const Layer& layer) {
  // The last keys reach its square, and pass through f32.
  constexpr std::int64_t kMostChosen = 4096;
  const auto* op = layer.as<TopK>();
  if (op == nullptr) return {};
  const auto axis = static_cast<std::int64_t>(op->axis);
  const Value x = layer.input(0);
  const Value k = layer.input(1);
  const Shape& shape = layer.output().shape();
  if (!is_at_most(shape[axis], kMostChosen) && !is_at_most(x.dim(axis), kMostChosen)) return {};
  if (k.constant() == nullptr) {
    if (!is_at_most(x.dim(axis), kMostChosen)) return {};
    Values sorted = b.emit_all(TopK{op->axis, op->smallest}, {x, b.squeeze(b.dim(x, axis), {0})});
    for (Value& all : sorted) all = b.slice(all, axis, b.list({0}), b.unsqueeze(b.cast(k, i64), {0}));
    return sorted;
  }
  b.keep_precision();
  const auto ascending = [&](Value keys) { return unstable_top(b, TopK{op->axis, true}, b.cast(keys, f32), k, shape); };
  const auto take = [&](Value from, Value places) { return b.emit(GatherElements{op->axis}, {from, places}); };

  // Of those that equal the last value chosen, the earliest belong to the result.
  const Values best = unstable_top(b, *op, x, k, shape);
  const Value last = b.gather(best[0], b.sub(b.dim(best[0], axis), 1), axis);
  const Value earliest = ascending(b.select(b.equal(x, last), positions_along(b, x, op->axis), b.dim(x, axis)))[1];
  if (shape[axis] == 1) return {best[0], earliest};
  const Value ranks = b.cast(positions_along(b, best[0], op->axis), f32);
  const Value is_last = b.equal(best[0], last);
  const Value better = b.reduce(Reduce::Operation::sum, b.cast(b.logical_not(is_last), f32), {axis});
  const Value chosen = b.select(is_last, take(earliest, b.cast(b.max(b.sub(ranks, better), 0), i64)), best[1]);

  // Then by the number of better values, and among equals by position.
  const Value previous = b.gather(best[0], b.max(b.sub(b.iota(b.dim(best[0], axis)), 1), 0), axis);
  const Value steps = b.cast(b.eltwise(Operation::not_equal, best[0], previous), f32);
  const Value groups = b.emit(CumSum{}, {steps, b.scalar(i64, static_cast<double>(axis))});
  const Value by_position = ascending(chosen)[1];
  const Value order = ascending(b.add(b.mul(take(groups, by_position), kMostChosen), ranks))[1];
  return {best[0], take(take(chosen, by_position), order)};
}

}  // namespace onnx2ir::opset
