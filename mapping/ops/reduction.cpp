#include <array>

#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "mapping/apply.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

/// A node's axes and keepdims, to be applied to any tensor of its input's shape.
struct Reduction {
  Reduction(Builder& builder, const OnnxNode& node) : b(builder), keep_dims(node.flag("keepdims", true)) {
    axes = node.list_operand(b, "axes", 1, node.source().op_type == "ReduceSum" ? 13 : 18);
    const bool none_if_empty = node.flag("noop_with_empty_axes");
    if (!axes || axes.shape().element_count() == 0) {
      axes = b.list(index_range(0, none_if_empty ? 0 : node.input(0).rank()));
    } else if (node.input(0).type().shape) {
      axes = without_repeats(b, axes, node.input(0).rank());
    }
  }

  Value operator()(Reduce::Operation operation, Value x) const { return apply(operation, x, keep_dims); }

  Value apply(Reduce::Operation operation, Value x, bool keep) const {
    if (axes.shape().element_count() != 0) return b.emit(Reduce{operation, keep}, {x, axes});
    return operation == Reduce::Operation::l1 || operation == Reduce::Operation::l2 ? b.apply(Function::abs, x) : x;
  }

  Builder& b;
  bool keep_dims;
  Value axes;
};

template <Reduce::Operation Op, Reduce::Operation OnBooleans = Op>
Values reduce(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {Reduction(b, node)(x.element() == ElementType::boolean ? OnBooleans : Op, x)};
}

Values sum_square(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {Reduction(b, node)(Reduce::Operation::sum, b.mul(x, x))};
}

/// A sum may overflow a narrow float though its logarithm does not.
Value as_float(Builder& b, Value x) {
  return b.cast(x, is_float(x.element()) && bit_width(x.element()) <= 32 ? ElementType::f32 : ElementType::f64);
}

Values log_sum(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b.cast(b.apply(Function::log, Reduction(b, node)(Reduce::Operation::sum, as_float(b, x))), x.element())};
}

/// Subtracting the maximum keeps exp from overflowing. It is clamped so that infinities do not turn into NaN.
Values log_sum_exp(Builder& b, const OnnxNode& node) {
  const Reduction reduction(b, node);
  const Value x = as_float(b, node.input(0));
  const Clamp finite{lowest_value(x.element()), highest_value(x.element())};
  const Value peak = b.emit(finite, {reduction.apply(Reduce::Operation::max, x, true)});
  const Value total = reduction(Reduce::Operation::sum, b.apply(Function::exp, b.sub(x, peak)));
  return {b.cast(b.add(b.apply(Function::log, total), b.reshape(peak, b.shape_of(total))), node.input(0).element())};
}

template <bool Minimum>
Values arg_extreme(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const ArgMax layer{node.axis(0, x.rank()), Minimum};
  const auto axis = static_cast<std::int64_t>(layer.axis);
  Value index;
  if (node.flag("select_last_index")) {
    const Value from_the_end = b.emit(layer, {b.slice(x, axis, -1, -Builder::kToTheEnd, -1)});
    index = b.sub(b.sub(b.dim(x, axis), 1), from_the_end);
  } else {
    index = b.emit(layer, {x});
  }
  return {node.flag("keepdims", true) ? index : b.squeeze(index, {axis})};
}

/// Each round doubles the number of terms that every element holds.
Values log_cum_sum_exp(Builder& b, const OnnxNode& node) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  constexpr std::int64_t kLongestAxis = std::int64_t{1} << 30;
  const Value x = node.input(0);
  const auto axis = static_cast<std::int64_t>(node.axis(0, x.rank()));
  b.keep_precision();
  const Value wide = bit_width(x.element()) < 32 ? b.cast(x, ElementType::f32) : x;
  const Value places = b.iota(b.dim(x, axis));
  Value sums = wide;
  for (std::int64_t distance = 1; distance < (x.dim(axis).is_static() ? x.dim(axis).value() : kLongestAxis);
       distance *= 2) {
    const Value is_first = b.along_axis(b.less(places, distance), axis, x.rank());
    const Value earlier = b.select(is_first, -kEndless, b.gather(sums, b.max(b.sub(places, distance), 0), axis));
    // Equal infinities have no difference.
    const Value gap = b.select(b.equal(sums, earlier), 0, b.apply(Function::abs, b.sub(sums, earlier)));
    const Value share = apply_operator(b, "Log1p", {b.apply(Function::exp, b.mul(gap, -1))}).front();
    sums = b.add(b.max(sums, earlier), share);
  }
  const Value nans = b.emit(CumSum{}, {b.cast(b.apply(Function::is_nan, wide), ElementType::i32),
                                       b.scalar(ElementType::i64, static_cast<double>(axis))});
  return {b.cast(b.select(b.less(0, nans), std::numeric_limits<double>::quiet_NaN(), sums), x.element())};
}

}  // namespace

std::span<const Row> reduction_rows() {
  static constexpr std::array kRows{
      Row{"ArgMax", {1}, arg_extreme<false>, "ArgMax"},
      Row{"ArgMin", {1}, arg_extreme<true>, "ArgMax"},
      Row{"ReduceL1", {1}, reduce<Reduce::Operation::l1>, "Reduce"},
      Row{"ReduceL2", {1}, reduce<Reduce::Operation::l2>, "Reduce"},
      Row{"ReduceLogSum", {1}, log_sum, "Reduce, Activation"},
      Row{"ReduceLogSumExp", {1}, log_sum_exp, "Reduce, Activation, Eltwise"},
      Row{"ReduceMax", {1}, reduce<Reduce::Operation::max, Reduce::Operation::logical_or>, "Reduce"},
      Row{"ReduceMean", {1}, reduce<Reduce::Operation::mean>, "Reduce", "Reshape, Pooling, Reshape"},
      Row{"ReduceMin", {1}, reduce<Reduce::Operation::min, Reduce::Operation::logical_and>, "Reduce"},
      Row{"ReduceProd", {1}, reduce<Reduce::Operation::prod>, "Reduce"},
      Row{"ReduceSum", {1}, reduce<Reduce::Operation::sum>, "Reduce", "Reshape, Pooling, Reshape, Power"},
      Row{"ReduceSumSquare", {1}, sum_square, "Eltwise, Reduce"},
      Row{"LogCumSumExp", {29}, log_cum_sum_exp, "Gather, Activation, Eltwise"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
