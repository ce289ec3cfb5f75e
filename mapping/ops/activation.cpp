// Operators that apply a function to each element.

#include <algorithm>
#include <array>
#include <limits>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <Function F>
Values unary(Builder& b, const OnnxNode& node) {
  return {b.apply(F, node.input(0))};
}

Values apply(Builder& b, const OnnxNode& node, const Activation& activation) {
  return {b.emit(activation, {node.input(0)})};
}

Values leaky_relu(Builder& b, const OnnxNode& node) {
  return apply(b, node, {Function::relu, node.number("alpha", 0.01F)});
}

Values elu(Builder& b, const OnnxNode& node) { return apply(b, node, {Function::elu, node.number("alpha", 1)}); }

Values swish(Builder& b, const OnnxNode& node) { return apply(b, node, {Function::swish, node.number("alpha", 1)}); }

Values selu(Builder& b, const OnnxNode& node) {
  const bool rounded_defaults = node.opset() < 6;
  return apply(b, node,
               {Function::selu, node.number("alpha", rounded_defaults ? 1.6732F : 1.67326319F),
                node.number("gamma", rounded_defaults ? 1.0507F : 1.05070102F)});
}

Values hard_sigmoid(Builder& b, const OnnxNode& node) {
  return apply(b, node, {Function::hard_sigmoid, node.number("alpha", 0.2F), node.number("beta", 0.5F)});
}

Values gelu(Builder& b, const OnnxNode& node) {
  return apply(b, node,
               {node.choice<Function>("approximate", {{"none", Function::gelu}, {"tanh", Function::gelu_tanh}})});
}

Values celu(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const float alpha = node.number("alpha", 1);
  const Value below = b.mul(b.sub(b.apply(Function::exp, b.div(x, alpha)), 1), alpha);
  return {b.select(b.less(x, 0), below, x)};
}

Values thresholded_relu(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b.select(b.less(node.number("alpha", 1), x), x, 0)};
}

Values shrink(Builder& b, const OnnxNode& node) {
  const Value given = node.input(0);
  const Value x = is_float(given.element()) ? given : b.cast(given, ElementType::f64);
  const float bias = node.number("bias", 0);
  const float limit = node.number("lambd", 0.5F);
  const Value above = b.select(b.less(limit, x), b.sub(x, bias), 0);
  return {b.cast(b.select(b.less(x, -limit), b.add(x, bias), above), given.element())};
}

Values reciprocal(Builder& b, const OnnxNode& node) { return {b.pow(node.input(0), -1)}; }

Values is_inf(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  const Value infinite = b.apply(Function::is_inf, x);
  if (positive && negative) return {infinite};
  if (!positive && !negative) return {b.logical_and(infinite, b.scalar(ElementType::boolean, 0))};
  return {b.logical_and(infinite, positive ? b.less(0, x) : b.less(x, 0))};
}

/// Where the bounds cross, the upper one wins.
Value clamp(Builder& b, Value x, double low, double high) { return b.emit(Clamp{std::min(low, high), high}, {x}); }

Values clip_by_attributes(Builder& b, const OnnxNode& node) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  return {clamp(b, node.input(0), node.number("min", -kLargest), node.number("max", kLargest))};
}

Values clip(Builder& b, const OnnxNode& node) {
  Value x = node.input(0);
  const Value low = node.optional_input(1);
  const Value high = node.optional_input(2);
  const auto is_fixed = [](Value bound) { return !bound || bound.constant() != nullptr; };
  const auto scalar = [&b](Value bound) { return b.reshape(bound, Ints{}); };
  if (is_float(x.element()) && is_fixed(low) && is_fixed(high) && (low || high)) {
    return {clamp(b, x, low ? scalar(low).constant()->double_at(0) : -kInfinity,
                  high ? scalar(high).constant()->double_at(0) : kInfinity)};
  }
  if (low) x = b.max(x, scalar(low));
  return {high ? b.min(x, scalar(high)) : x};
}

/// Near 0, 1 + x would round x away. The series is good to seven digits up to this.
constexpr double kSmall = 1.0 / 16;

/// x * (c0 + x * (c1 + ...)) where x is small, and `otherwise` elsewhere. 16-bit floats are computed in f32.
template <class Otherwise>
Values by_series_near_zero(Builder& b, Value given, const std::array<double, 6>& terms, const Otherwise& otherwise) {
  b.keep_precision();
  const Value x = bit_width(given.element()) < 32 ? b.cast(given, ElementType::f32) : given;
  Value sum = b.mul(x, terms.back());
  for (std::size_t index = terms.size() - 1; index-- > 0;) sum = b.mul(b.add(sum, terms.at(index)), x);
  return {b.cast(b.select(b.less(b.apply(Function::abs, x), kSmall), sum, otherwise(x)), given.element())};
}

Values log1p(Builder& b, const OnnxNode& node) {
  return by_series_near_zero(b, node.input(0), {1, -1. / 2, 1. / 3, -1. / 4, 1. / 5, -1. / 6},
                             [&b](Value x) { return b.apply(Function::log, b.add(x, 1)); });
}

Values expm1(Builder& b, const OnnxNode& node) {
  return by_series_near_zero(b, node.input(0), {1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720},
                             [&b](Value x) { return b.select(b.equal(x, x), b.sub(b.apply(Function::exp, x), 1), x); });
}

/// An activation of the first input, times the second.
template <Map Gate>
Values gated(Builder& b, const OnnxNode& node) {
  return {b.mul(Gate(b, node).front(), node.input(1))};
}

}  // namespace

std::span<const Row> activation_rows() {
  static constexpr std::array kRows{
      Row{"Abs", {1}, unary<Function::abs>, "Activation", "Abs"},
      Row{"Acos", {7}, unary<Function::acos>, "Activation", "Acos"},
      Row{"Acosh", {9}, unary<Function::acosh>, "Activation", "Acosh"},
      Row{"Asin", {7}, unary<Function::asin>, "Activation", "Asin"},
      Row{"Asinh", {9}, unary<Function::asinh>, "Activation", "Asinh"},
      Row{"Atan", {7}, unary<Function::atan>, "Activation", "Atan"},
      Row{"Atanh", {9}, unary<Function::atanh>, "Activation", "Atanh"},
      Row{"BitwiseNot", {18}, unary<Function::bitwise_not>, "Activation"},
      Row{"Ceil", {1}, unary<Function::ceil>, "Activation", "Ceil"},
      Row{"Celu", {12}, celu, "Activation, Eltwise, Select"},
      Row{"Clip", {1, 10}, clip_by_attributes, "Clamp"},
      Row{"Clip", {11}, clip, "Clamp"},
      Row{"Cos", {7}, unary<Function::cos>, "Activation", "Cos"},
      Row{"Cosh", {9}, unary<Function::cosh>, "Activation", "Cosh"},
      Row{"Elu", {1}, elu, "Activation"},
      Row{"Erf", {9}, unary<Function::erf>, "Activation", "Erf"},
      Row{"Exp", {1}, unary<Function::exp>, "Activation"},
      Row{"Floor", {1}, unary<Function::floor>, "Activation", "Floor"},
      Row{"Gelu", {20}, gelu, "Activation"},
      Row{"HardSigmoid", {1}, hard_sigmoid, "Activation"},
      Row{"HardSwish", {14}, unary<Function::hard_swish>, "Activation"},
      Row{"IsInf", {10}, is_inf, "Activation"},
      Row{"IsNaN", {9}, unary<Function::is_nan>, "Activation"},
      Row{"LeakyRelu", {1}, leaky_relu, "Activation", "ReLU"},
      Row{"Log", {1}, unary<Function::log>, "Activation", "Log"},
      Row{"Mish", {18}, unary<Function::mish>, "Activation"},
      Row{"Neg", {1}, unary<Function::neg>, "Activation", "Power"},
      Row{"Not", {1}, unary<Function::logical_not>, "Activation"},
      Row{"Reciprocal", {1}, reciprocal, "Eltwise", "Power"},
      Row{"Relu", {1}, unary<Function::relu>, "Activation", "ReLU"},
      Row{"Round", {11}, unary<Function::round>, "Activation"},
      Row{"Selu", {1}, selu, "Activation"},
      Row{"Shrink", {9}, shrink, "Eltwise, Select"},
      Row{"Sigmoid", {1}, unary<Function::sigmoid>, "Activation"},
      Row{"Sign", {9}, unary<Function::sign>, "Activation", "Sign"},
      Row{"Sin", {7}, unary<Function::sin>, "Activation", "Sin"},
      Row{"Sinh", {9}, unary<Function::sinh>, "Activation", "Sinh"},
      Row{"Softplus", {1}, unary<Function::softplus>, "Activation"},
      Row{"Softsign", {1}, unary<Function::softsign>, "Activation"},
      Row{"Sqrt", {1}, unary<Function::sqrt>, "Activation", "Power"},
      Row{"Swish", {24}, swish, "Activation"},
      Row{"Tan", {7}, unary<Function::tan>, "Activation", "Tan"},
      Row{"Tanh", {1}, unary<Function::tanh>, "Activation"},
      Row{"ThresholdedRelu", {1}, thresholded_relu, "Eltwise, Select"},
      Row{"Expm1", {29}, expm1, "Activation, Eltwise, Select"},
      Row{"Log1p", {29}, log1p, "Activation, Eltwise, Select"},
      Row{"GeGLU", {29}, gated<gelu>, "Activation, Eltwise"},
      Row{"SwiGLU", {28}, gated<swish>, "Activation, Eltwise"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
