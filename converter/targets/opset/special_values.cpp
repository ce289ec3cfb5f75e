// NaN, infinities and very small numbers, which OpenVINO's fast functions lose.

#include <algorithm>
#include <limits>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/convolution.hpp"

namespace onnx2ir::opset {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

bool has_floats(const Layer& layer) { return layer.output_count() > 0 && is_float(layer.output().element()); }

bool has_infinite_operand(const Layer& layer) {
  return std::ranges::any_of(layer.inputs(), [](Value input) { return std::isinf(single_number(input).value_or(0)); });
}

/// The infinity that ReduceMax or ReduceMin starts from; else 0.
double starting_extreme(const Layer& layer) {
  const auto* op = layer.as<Reduce>();
  if (op == nullptr || !has_floats(layer)) return 0;
  if (op->operation == Reduce::Operation::max) return -kInfinity;
  return op->operation == Reduce::Operation::min ? kInfinity : 0;
}

/// For each result of a Reduce, whether all the elements behind it pass the test.
Value for_all(Builder& b, const Layer& reduce, Value test) {
  return b.emit(Reduce{Reduce::Operation::logical_and, reduce.as<Reduce>()->keep_dims}, {test, reduce.input(1)});
}

Value with_infinite_extremes(Builder& b, const Layer& layer) {
  const double start = starting_extreme(layer);
  return b.select(for_all(b, layer, b.equal(layer.input(0), start)), start, b.emit(layer.op(), layer.inputs()));
}

/// log(1 + e) is e - e^2 / 2 there, to five digits.
Value with_exact_tail(Builder& b, const Layer& softplus) {
  constexpr double kTail = -5;
  const Value x = softplus.input(0);
  const Value e = b.apply(Function::exp, x);
  return b.select(b.less(x, kTail), b.mul(e, b.sub(1, b.mul(e, 0.5))), b.emit(softplus.op(), {x}));
}

}  // namespace

Values keep_sought_infinities(Builder& b, const Layer& layer) {
  const auto seeks_infinity = [](const Use& use) {
    const auto* eltwise = use.layer->as<Eltwise>();
    return is_activation(*use.layer, Function::is_inf) ||
           (eltwise != nullptr && eltwise->is_comparison() && has_infinite_operand(*use.layer));
  };
  if (starting_extreme(layer) == 0 || std::ranges::none_of(layer.output().uses(), seeks_infinity)) return {};
  return {with_infinite_extremes(b, layer)};
}

Values keep_softplus_tail(Builder& b, const Layer& layer) {
  const auto magnifies = [](const Use& use) {
    return is_activation(*use.layer, Function::log) || is_activation(*use.layer, Function::sqrt) ||
           is_eltwise(*use.layer, Operation::pow) || (is_eltwise(*use.layer, Operation::div) && use.input == 1);
  };
  if (!is_activation(layer, Function::softplus) || std::ranges::none_of(layer.output().uses(), magnifies)) return {};
  return {with_exact_tail(b, layer)};
}

/// The plugin computes x - trunc(x / y) * y, in which 0 times infinity is NaN.
Values keep_small_dividends(Builder& b, const Layer& layer) {
  const bool floors = is_eltwise(layer, Operation::floor_mod);
  if ((!floors && !is_eltwise(layer, Operation::mod)) || !has_floats(layer)) return {};
  const Value x = layer.input(0);
  const Value y = layer.input(1);
  if (const Tensor* known = y.constant();
      known != nullptr && std::isfinite(known->extremes().second - known->extremes().first))
    return {};
  const Value small = floors ? b.select(b.less(b.mul(x, b.apply(Function::sign, y)), 0), b.add(x, y), x) : x;
  return {b.select(b.less(b.apply(Function::abs, x), b.apply(Function::abs, y)), small, b.emit(layer.op(), {x, y}))};
}

/// What a function gives at NaN and the infinities is folded from its definition.
Values keep_special_arguments(Builder& b, const Layer& layer) {
  if (!layer.is<Activation, Clamp>() || !has_floats(layer)) return {};
  const auto* activation = layer.as<Activation>();
  if (activation != nullptr &&
      activation->is(Function::abs, Function::neg, Function::floor, Function::ceil, Function::round))
    return {};
  const Value x = layer.input(0);
  Value y = rearranged(b, layer, {x}).front();
  for (const double infinity : {-kInfinity, kInfinity}) {
    y = b.select(b.equal(x, infinity), b.emit(layer.op(), {b.scalar(x.element(), infinity)}), y);
  }
  return {b.select(b.equal(x, x), y, x)};
}

Values keep_special_extremes(Builder& b, const Layer& layer) {
  if (!has_floats(layer)) return {};
  const auto is_number = [&b](Value x) { return b.equal(x, x); };
  if (is_eltwise(layer, Operation::min) || is_eltwise(layer, Operation::max)) {
    return {b.select(b.logical_and(is_number(layer.input(0)), is_number(layer.input(1))),
                     b.emit(layer.op(), layer.inputs()), kNaN)};
  }
  if (starting_extreme(layer) != 0)
    return {b.select(for_all(b, layer, is_number(layer.input(0))), with_infinite_extremes(b, layer), kNaN)};
  const auto* pooling = layer.as<Pooling>();
  if (pooling == nullptr || pooling->method != Pooling::Method::max) return {};
  const Value x = layer.input(0);
  const auto for_any = [&](Value test) { return b.less(0, b.emit(*pooling, {b.cast(test, x.element())})); };
  Values outputs = b.emit_all(*pooling, {x});
  outputs[0] = b.select(for_any(b.less(-kInfinity, x)), outputs[0], -kInfinity);
  outputs[0] = b.select(for_any(b.logical_not(is_number(x))), kNaN, outputs[0]);
  return outputs;
}

}  // namespace onnx2ir::opset
