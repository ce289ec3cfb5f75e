// Operators that read or write at computed positions.

#include "ir/layers/indexing.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/index_arithmetic.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;

Value scalar_input(Builder& b, const OnnxNode& node, std::size_t index) {
  return b.reshape(b.cast(node.input(index), i64), Ints{});
}

/// ONNX lets the indices be smaller than the data on any axis.
Values gather_elements(Builder& b, const OnnxNode& node) {
  auto [x, indices] = node.inputs<2>();
  const std::size_t axis = node.axis(0, x.rank());
  require(indices.rank() == x.rank(), "indices {} do not suit shape {}", indices.shape(), x.shape());
  Ints others = index_range(0, x.rank());
  std::erase_if(others, [axis, &x = x, &indices = indices](std::int64_t other) {
    return std::cmp_equal(other, axis) || x.dim(other) == indices.dim(other);
  });
  if (!others.empty()) {
    x = b.emit(Slice{}, {x, b.list(Ints(others.size(), 0)), b.dims(indices, others), b.list(Ints(others.size(), 1)),
                         b.list(others)});
  }
  return {b.emit(GatherElements{axis}, {x, indices})};
}

Values gather_nd(Builder& b, const OnnxNode& node) {
  return {b.emit(GatherND{static_cast<std::size_t>(node.integer("batch_dims", 0))}, node.all_inputs())};
}

Combine read_reduction(const OnnxNode& node) {
  using enum Combine;
  return node.choice<Combine>("reduction",
                              {{"none", replace}, {"add", sum}, {"mul", prod}, {"min", min}, {"max", max}});
}

/// `scatter` takes how to combine, the data and the updates. A mean counts the element that was there too.
template <class Scatter>
Values scatter_with_reduction(Builder& b, const OnnxNode& node, const Scatter& scatter) {
  const Value x = node.input(0);
  const Value updates = node.input(2);
  if (node.text("reduction", "") != "mean") return {scatter(read_reduction(node), x, updates)};
  ElementType wide = is_float(x.element()) ? f32 : i64;
  if (x.element() == f64) wide = f64;
  const Value sums = scatter(Combine::sum, b.cast(x, wide), b.cast(updates, wide));
  const Value counts = scatter(Combine::sum, b.filled(wide, 1, b.shape_of(x)), b.filled(wide, 1, b.shape_of(updates)));
  const Value divisible = is_float(wide) ? sums : b.sub(sums, b.eltwise(Operation::floor_mod, sums, counts));
  return {b.cast(b.div(divisible, counts), x.element())};
}

Values scatter_elements(Builder& b, const OnnxNode& node) {
  return scatter_with_reduction(b, node, [&](Combine combine, Value x, Value updates) {
    return b.emit(ScatterElements{node.axis(0, x.rank()), combine}, {x, node.input(1), updates});
  });
}

Values scatter_nd(Builder& b, const OnnxNode& node) {
  const Value indices = node.input(1);
  return scatter_with_reduction(b, node, [&](Combine combine, Value x, Value updates) {
    if (indices.dim(-1) != 0) return b.emit(ScatterND{combine}, {x, indices, updates});
    // An index without entries stands for the whole tensor.
    const Value zeros = b.filled(i64, 0, shape_with(b, indices, indices.rank() - 1, b.list({1})));
    return b.squeeze(b.emit(ScatterND{combine}, {b.unsqueeze(x, {0}), zeros, updates}), {0});
  });
}

Values tensor_scatter(Builder& b, const OnnxNode& node) {
  const auto [cache, update] = node.inputs<2>();
  const std::size_t axis = node.axis(-2, cache.rank());
  require(axis > 0, "the sequence axis cannot be the batch axis");
  Value places = positions_along(b, update, axis);
  if (const Value starts = node.optional_input(2)) places = b.add(places, b.along_axis(starts, 0, cache.rank()));
  if (node.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    places = b.eltwise(Operation::floor_mod, places, b.dim(cache, static_cast<std::int64_t>(axis)));
  }
  return {b.emit(ScatterElements{axis}, {cache, b.broadcast(places, b.shape_of(update)), update})};
}

Values one_hot(Builder& b, const OnnxNode& node) {
  const Value depth = scalar_input(b, node, 1);
  const Value values = node.input(2);
  require(values.shape().may_equal({2}), "values has shape {}, but needs two elements", values.shape());
  const Value hot = node.opset() >= 11 ? from_the_front(b, node.input(0), depth) : b.cast(node.input(0), i64);
  const std::size_t axis = node.axis(-1, hot.rank() + 1);
  const Value is_hot =
      b.equal(b.unsqueeze(hot, {static_cast<std::int64_t>(axis)}), b.along_axis(b.iota(depth), axis, hot.rank() + 1));
  return {b.select(is_hot, entry(b, values, 1), entry(b, values, 0))};
}

/// The number of the diagonal that each element of x's matrices lies on, counted upward from the main one.
Value diagonals(Builder& b, Value x) {
  require(x.rank() >= 2, "needs a matrix, but has shape {}", x.shape());
  return b.sub(positions_along(b, x, x.rank() - 1), positions_along(b, x, x.rank() - 2));
}

Values trilu(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value edge = node.optional_input(1) ? scalar_input(b, node, 1) : b.scalar(i64, 0);
  const Operation keeps = node.flag("upper", true) ? Operation::greater_equal : Operation::less_equal;
  return {b.select(b.eltwise(keeps, diagonals(b, x), edge), x, 0)};
}

Values eye_like(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "needs a matrix, but has shape {}", x.shape());
  const auto* type = node.find<std::int64_t>("dtype");
  return {b.cast(b.equal(diagonals(b, x), node.integer("k", 0)),
                 type != nullptr ? frontend::element_type(*type) : x.element())};
}

Values reverse_sequence(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const std::size_t batch = normalize_axis(node.integer("batch_axis", 1), x.rank());
  const std::size_t time = normalize_axis(node.integer("time_axis", 0), x.rank());
  require(batch != time, "batch_axis and time_axis are the same");
  const Value lengths = b.along_axis(node.input(1), batch, x.rank());
  const Value steps = positions_along(b, x, time);
  const Value sources = b.select(b.less(steps, lengths), b.sub(b.sub(lengths, 1), steps), steps);
  return {b.emit(GatherElements{time}, {x, b.broadcast(sources, b.shape_of(x))})};
}

Values cum_sum(Builder& b, const OnnxNode& node) {
  return {b.emit(CumSum{node.flag("exclusive"), node.flag("reverse")}, {node.input(0), scalar_input(b, node, 1)})};
}

/// x as [outer, size, inner] around an axis that may be known only at run time.
Value around_any_axis(Builder& b, Value x, Value axis) {
  if (const Tensor* known = axis.constant()) return around_axis(b, x, normalize_axis(known->int_at(0), x.rank()));
  const Value place = from_the_front(b, axis, b.scalar(i64, static_cast<double>(x.rank())));
  Values sizes;
  for (const Operation side : {Operation::less, Operation::equal, Operation::greater}) {
    const Value is_on_side = b.eltwise(side, b.list(index_range(0, x.rank())), place);
    sizes.push_back(b.reduce(Reduce::Operation::prod, b.select(is_on_side, b.shape_of(x), 1), {0}));
  }
  return b.reshape(x, b.concat(sizes));
}

/// Each round doubles the number of factors that every element holds.
Values cum_prod(Builder& b, const OnnxNode& node) {
  constexpr std::int64_t kLongestAxis = std::int64_t{1} << 30;
  const Value x = node.input(0);
  Value lines = around_any_axis(b, x, scalar_input(b, node, 1));
  const Dim bound = lines.dim(1).is_static() ? lines.dim(1) : x.shape().element_count();
  const bool reverse = node.flag("reverse");
  const Value places = b.iota(b.dim(lines, 1));
  const Value last = b.sub(b.dim(lines, 1), 1);
  const auto earlier = [&](std::int64_t distance) {
    const Value wanted = b.add(places, reverse ? distance : -distance);
    const Value found = b.min(b.max(wanted, 0), last);
    return b.select(b.unsqueeze(b.equal(found, wanted), {1}), b.gather(lines, found, 1), 1);
  };
  if (node.flag("exclusive")) lines = earlier(1);
  const std::int64_t length = bound.is_static() ? std::min(bound.value(), kLongestAxis) : kLongestAxis;
  for (std::int64_t distance = 1; distance < length; distance *= 2) lines = b.mul(lines, earlier(distance));
  return {b.reshape(lines, b.shape_of(x))};
}

/// The loss of each sample is minus its log-probability at the target's class, times that class's weight.
Value likelihood_loss(Builder& b, const OnnxNode& node, Value log_probabilities) {
  Value targets = b.cast(node.input(1), i64);
  Value is_ignored;
  if (const auto* ignored = node.find<std::int64_t>("ignore_index")) {
    is_ignored = b.equal(targets, *ignored);
    targets = b.select(is_ignored, 0, targets);
  }
  const auto unless_ignored = [&](Value x) { return is_ignored ? b.select(is_ignored, 0, x) : x; };
  const Value class_weights = node.optional_input(2);
  const Value weights =
      class_weights ? b.gather(class_weights, targets) : b.filled(log_probabilities.element(), 1, b.shape_of(targets));
  const Value picked = b.squeeze(b.emit(GatherElements{1}, {log_probabilities, b.unsqueeze(targets, {1})}), {1});
  const Value losses = unless_ignored(b.apply(Activation::Function::neg, b.mul(picked, weights)));

  enum class Reduction : std::uint8_t { mean, sum, none };
  const auto reduction = node.choice<Reduction>(
      "reduction", {{"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}});
  if (reduction == Reduction::none) return losses;
  const auto total = [&b](Value x) { return b.reduce(Reduce::Operation::sum, x, index_range(0, x.rank()), false); };
  return reduction == Reduction::sum ? total(losses) : b.div(total(losses), total(unless_ignored(weights)));
}

Values negative_log_likelihood_loss(Builder& b, const OnnxNode& node) {
  return {likelihood_loss(b, node, node.input(0))};
}

Values softmax_cross_entropy_loss(Builder& b, const OnnxNode& node) {
  const Value log_probabilities = b.emit(SoftMax{1, true}, {node.input(0)});
  return {likelihood_loss(b, node, log_probabilities), log_probabilities};
}

}  // namespace

std::span<const Row> indexing_rows() {
  static constexpr std::array kRows{
      Row{"CumProd", {26}, cum_prod, "Gather, Select, Eltwise"},
      Row{"CumSum", {11}, cum_sum, "CumSum"},
      Row{"EyeLike", {9}, eye_like, "Range and Eltwise, or a constant"},
      Row{"GatherElements", {11}, gather_elements, "GatherElements"},
      Row{"GatherND", {11}, gather_nd, "GatherND"},
      Row{"NegativeLogLikelihoodLoss", {12}, negative_log_likelihood_loss, "GatherElements, Eltwise, Reduce"},
      Row{"OneHot", {9}, one_hot, "Eltwise, Select"},
      Row{"ReverseSequence", {10}, reverse_sequence, "GatherElements"},
      Row{"Scatter", {9}, scatter_elements, "ScatterElements"},
      Row{"ScatterElements", {11}, scatter_elements, "ScatterElements"},
      Row{"ScatterND", {11}, scatter_nd, "ScatterND"},
      Row{"SoftmaxCrossEntropyLoss", {12}, softmax_cross_entropy_loss, "SoftMax, GatherElements, Eltwise, Reduce"},
      Row{"TensorScatter", {24}, tensor_scatter, "ScatterElements"},
      Row{"Trilu", {14}, trilu, "Select"},
      Row{"com.microsoft.GatherND", {1}, gather_nd, "GatherND"},
      Row{"com.microsoft.Trilu", {1}, trilu, "Select"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
