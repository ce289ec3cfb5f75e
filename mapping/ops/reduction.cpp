#include <array>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Operation = Reduce::Operation;
using Function = Activation::Function;

/// A node's axes and keepdims, to be applied to any tensor of its input's shape.
struct Reduction {
  Reduction(Builder& builder, const OnnxNode& node) : b(builder), keep_dims(node.flag("keepdims", true)) {
    axes = node.list_operand(b, "axes", 1, node.source().op_type == "ReduceSum" ? 13 : 18);
    const bool none_if_empty = node.flag("noop_with_empty_axes");
    if (!axes || axes.shape().element_count() == 0) {
      axes = b.list(index_range(0, none_if_empty ? 0 : node.input(0).rank()));
    }
  }

  Value operator()(Operation operation, Value x) const { return apply(operation, x, keep_dims); }

  Value apply(Operation operation, Value x, bool keep) const {
    if (axes.shape().element_count() != 0) return b.emit(Reduce{operation, keep}, {x, axes});
    return operation == Operation::l1 || operation == Operation::l2 ? b.apply(Function::abs, x) : x;
  }

  Builder& b;
  bool keep_dims;
  Value axes;
};

template <Operation Op, Operation OnBooleans = Op>
Values reduce(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {Reduction(b, node)(x.element() == ElementType::boolean ? OnBooleans : Op, x)};
}

Values sum_square(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {Reduction(b, node)(Operation::sum, b.mul(x, x))};
}

/// Integers take a logarithm as f64, and are truncated after it.
Value as_float(Builder& b, Value x) { return is_integer(x.element()) ? b.cast(x, ElementType::f64) : x; }

Values log_sum(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b.cast(b.apply(Function::log, Reduction(b, node)(Operation::sum, as_float(b, x))), x.element())};
}

/// Subtracting the maximum keeps exp from overflowing. It is clamped so that infinities do not turn into NaN.
Values log_sum_exp(Builder& b, const OnnxNode& node) {
  const Reduction reduction(b, node);
  const Value x = as_float(b, node.input(0));
  const Clamp finite{lowest_value(x.element()), highest_value(x.element())};
  const Value peak = b.emit(finite, {reduction.apply(Operation::max, x, true)});
  const Value total = reduction(Operation::sum, b.apply(Function::exp, b.sub(x, peak)));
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

constexpr std::array kRows{
    Row{"ArgMax", {1}, arg_extreme<false>, "ArgMax"},
    Row{"ArgMin", {1}, arg_extreme<true>, "ArgMax"},
    Row{"ReduceL1", {1}, reduce<Operation::l1>, "Reduce"},
    Row{"ReduceL2", {1}, reduce<Operation::l2>, "Reduce"},
    Row{"ReduceLogSum", {1}, log_sum, "Reduce, Activation"},
    Row{"ReduceLogSumExp", {1}, log_sum_exp, "Reduce, Activation, Eltwise"},
    Row{"ReduceMax", {1}, reduce<Operation::max, Operation::logical_or>, "Reduce"},
    Row{"ReduceMean", {1}, reduce<Operation::mean>, "Reduce", "Reshape, Pooling, Reshape"},
    Row{"ReduceMin", {1}, reduce<Operation::min, Operation::logical_and>, "Reduce"},
    Row{"ReduceProd", {1}, reduce<Operation::prod>, "Reduce"},
    Row{"ReduceSum", {1}, reduce<Operation::sum>, "Reduce", "Reshape, Pooling, Reshape, Power"},
    Row{"ReduceSumSquare", {1}, sum_square, "Eltwise, Reduce"},
};

}  // namespace

std::span<const Row> reduction_rows() { return kRows; }

}  // namespace onnx2ir::mapping
