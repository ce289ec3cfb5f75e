// Float arithmetic that OpenVINO would change.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/normalization.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;
using Function = Activation::Function;

/// The bits of a narrow float's fraction, and the range of its exponents.
std::pair<int, Clamp> layout_of(ElementType format) {
  switch (format) {
    case f8e4m3: return {3, {-6, 8}};
    case f8e5m2: return {2, {-14, 15}};
    case f16: return {10, {-14, 15}};
    default: return {7, {-119, 127}};  // The smallest unit of bf16 has no reciprocal in f32.
  }
}

/// Rounds f32 numbers to those that a float of 8 or 16 bits has. The logarithm can only slip next to a power of two,
/// where both of the units in question give that power.
Value rounded_to(Builder& b, Value x, ElementType format) {
  b.keep_precision();
  const auto [fraction_bits, exponents] = layout_of(format);
  const Value logarithm = b.mul(b.apply(Function::log, b.apply(Function::abs, x)), std::numbers::log2e);
  const Value unit = b.pow(2, b.sub(b.apply(Function::floor, b.emit(exponents, {logarithm})), fraction_bits));
  const Value rounded = b.mul(b.apply(Function::round, b.div(x, unit)), unit);
  return b.select(b.less(highest_value(format), b.apply(Function::abs, rounded)), b.mul(x, kInfinity), rounded);
}

bool is_power_of_two(Value value) {
  const Tensor* known = value.constant();
  int exponent = 0;
  return known != nullptr && known->size() == 1 && std::fabs(std::frexp(known->double_at(0), &exponent)) == 0.5;
}

bool is_shift(const Layer& layer) { return is_eltwise(layer, Operation::sum) || is_eltwise(layer, Operation::sub); }

/// Whether the value goes to a step function, directly or by way of a few sums.
bool is_truncated(Value value, int sums) {
  return std::ranges::any_of(value.uses(), [sums](const Use& use) {
    if (const auto* activation = use.layer->as<Activation>()) {
      return activation->function == Function::floor || activation->function == Function::ceil;
    }
    if (const auto* cast = use.layer->as<Cast>()) return is_integer(cast->to);
    if (is_eltwise(*use.layer, Operation::equal)) return true;
    return sums > 0 && is_shift(*use.layer) && use.layer->output().has_one_use() &&
           is_truncated(use.layer->output(), sums - 1);
  });
}

/// Whether the quotient is x / x, x / |x| or |x| / x.
bool is_unit_quotient(const Layer& layer) {
  const auto without_abs = [](Value x) {
    return is_activation(x.producer(), Function::abs) ? x.producer().input(0) : x;
  };
  return without_abs(layer.input(0)) == without_abs(layer.input(1));
}

}  // namespace

Value shielded(Builder& b, Value x) { return b.emit(Activation{Function::relu, 1}, {x}); }

/// The plugin computes 16-bit floats in f32, so a Cast down and up again would do nothing.
Values round_through_half(Builder& b, const Layer& layer) {
  if (layer.as<Cast>() == nullptr || layer.input(0).made_by<Cast>() == nullptr) return {};
  const ElementType format = layer.input(0).element();
  const Value source = layer.input(0).producer().input(0);
  if ((format != f16 && format != bf16) || source.constant() != nullptr || converts_exactly(source.element(), format)) {
    return {};
  }
  return {b.cast(rounded_to(b, b.cast(source, f32), format), layer.output().element())};
}

/// The plugin's Convert to an 8-bit float drops low bits first, and so takes numbers just past a half for halves.
Values round_before_float8(Builder& b, const Layer& layer) {
  const auto* cast = layer.as<Cast>();
  if (cast == nullptr || (cast->to != f8e4m3 && cast->to != f8e5m2) || layer.input(0).element() != f32) return {};
  return rearranged(b, layer, {rounded_to(b, layer.input(0), cast->to)});
}

/// The plugin's Convert makes NaN false, and after a layer with several outputs it reads the wrong one.
Values compare_instead_of_casting(Builder& b, const Layer& layer) {
  if (!layer.is<Cast>() || layer.output().element() != boolean) return {};
  const Value x = layer.input(0);
  if (x.element() == boolean || bit_width(x.element()) < (is_float(x.element()) ? 16 : 8)) return {};
  return {b.eltwise(Operation::not_equal, x, 0)};
}

/// An f64 input arrives clamped to the range of f32, so the ends of that range stand for the infinities.
Values restore_infinities(Builder& b, const Layer& layer) {
  if (layer.as<Cast>() == nullptr || layer.output().element() != f32) return {};
  if (layer.input(0).element() != f64 || layer.input(0).made_by<Input>() == nullptr) return {};
  b.keep_precision();
  const Value x = rearranged(b, layer, layer.inputs()).front();
  return {b.select(b.less(b.apply(Function::abs, x), highest_value(f32)), x, b.mul(x, kInfinity))};
}

/// OpenVINO multiplies by the reciprocal, which makes floor(41 / 41) zero. Whole and half quotients are put right.
Values snap_quotients(Builder& b, const Layer& layer) {
  if (!is_eltwise(layer, Operation::div) || !is_float(layer.output().element())) return {};
  if (is_power_of_two(layer.input(1)) || !(is_truncated(layer.output(), 2) || is_unit_quotient(layer))) return {};
  b.keep_precision();
  const Value quotient = b.emit(layer.op(), layer.inputs());
  const Value nearest = b.mul(b.apply(Function::round, b.mul(quotient, 2)), 0.5);
  return {b.select(b.equal(b.mul(nearest, layer.input(1)), layer.input(0)), nearest, quotient)};
}

/// The plugin takes a parameter of 0 for one that was left out, and puts the default in its place.
Values expand_zero_parameters(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Activation>();
  if (op == nullptr || (op->alpha != 0 && op->beta != 0)) return {};
  const Value x = layer.input(0);
  if (op->function == Function::selu) return {b.mul(b.emit(Activation{Function::elu, op->alpha}, {x}), op->beta)};
  if (op->function == Function::hard_sigmoid) return {b.emit(Clamp{0, 1}, {b.add(b.mul(x, op->alpha), op->beta)})};
  return {};
}

Values pool_instead_of_norm(Builder& b, const Layer& layer) {
  const auto* norm = layer.as<Norm>();
  if (norm == nullptr || (layer.input(0).dim(1).is_static() && norm->bias >= 0)) return {};
  return {norm_by_pooling(b, *norm, layer.input(0))};
}

/// The plugin cuts the bias down to an integer.
Values factor_out_norm_bias(Builder& b, const Layer& layer) {
  const auto* norm = layer.as<Norm>();
  if (norm == nullptr || norm->bias == std::floor(norm->bias)) return {};
  const Value y = b.emit(Norm{norm->size, norm->alpha / norm->bias, norm->beta, 1}, layer.inputs());
  return {b.mul(y, std::pow(norm->bias, -norm->beta))};
}

/// A layer that gives i64 cannot be marked as precise.
Values cast_positions_through_i32(Builder& b, const Layer& layer) {
  if (!layer.is<Cast>() || !layer.is_precise() || layer.input(0).element() != f32 || layer.output().element() != i64)
    return {};
  return {b.cast(b.cast(layer.input(0), i32), i64)};
}

}  // namespace onnx2ir::opset
