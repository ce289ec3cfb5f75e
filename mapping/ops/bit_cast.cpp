// BitCast. The IR has no such layer, so the bits of a float are worked out by arithmetic.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Function = Activation::Function;

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;
/// The exponent field of infinity and NaN.
constexpr int kTopExponent = 255;
constexpr double kImplicitOne = 1 << kFractionBits;
constexpr double kInfinityBits = kTopExponent * kImplicitOne;
constexpr double kSignBit = std::numeric_limits<std::int32_t>::min();

/// Multiplies or divides by what the last bit is worth under each exponent field.
/// That takes two steps, since f32 may not hold the factor.
Value scaled_by_last_bit(Builder& b, Value x, Value exponents, int direction) {
  for (const bool is_first : {true, false}) {
    std::vector<float> factors;
    for (int exponent = 0; exponent <= kTopExponent; ++exponent) {
      const int power = direction * (std::max(exponent, 1) - kExponentBias - kFractionBits);
      factors.push_back(std::ldexp(1.F, is_first ? power / 2 : power - power / 2));
    }
    x = b.mul(x, b.gather(b.floats(factors), exponents));
  }
  return x;
}

Value bits_of(Builder& b, Value x) {
  const Value size = b.apply(Function::abs, x);
  std::vector<float> bounds;
  for (int exponent = 1; exponent < kTopExponent; ++exponent)
    bounds.push_back(std::ldexp(1.F, exponent - kExponentBias));
  const Value reached = b.eltwise(Eltwise::Operation::greater_equal, b.unsqueeze(size, {-1}), b.floats(bounds));
  const Value exponent = b.reduce(Reduce::Operation::sum, b.cast(reached, i32), {-1}, false);
  const Value significand = b.cast(scaled_by_last_bit(b, size, exponent, -1), i32);
  Value bits = b.add(b.mul(b.max(b.sub(exponent, 1), 0), kImplicitOne), significand);
  bits = b.select(b.apply(Function::is_inf, x), kInfinityBits, bits);
  bits = b.select(b.apply(Function::is_nan, x), kInfinityBits + kImplicitOne / 2, bits);
  // The reciprocal tells the two zeros apart.
  const Value is_negative = b.logical_or(b.less(x, 0), b.less(b.div(1, x), 0));
  return b.select(is_negative, b.add(bits, kSignBit), bits);
}

Value float_of(Builder& b, Value bits) {
  using Limits = std::numeric_limits<double>;
  const auto masked = [&b](Value x, double mask) { return b.eltwise(Eltwise::Operation::bitwise_and, x, mask); };
  const Value exponent = b.eltwise(Eltwise::Operation::shift_right, masked(bits, kInfinityBits), kFractionBits);
  const Value fraction = b.cast(masked(bits, kImplicitOne - 1), f32);
  const Value significand = b.select(b.less(0, exponent), b.add(fraction, kImplicitOne), fraction);
  const Value special = b.select(b.equal(fraction, 0), b.scalar(f32, Limits::infinity()), Limits::quiet_NaN());
  const Value size =
      b.select(b.equal(exponent, kTopExponent), special, scaled_by_last_bit(b, significand, exponent, 1));
  return b.mul(size, b.select(b.less(bits, 0), b.scalar(f32, -1), 1));
}

Values bit_cast(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  const Value x = node.input(0);
  const ElementType to = frontend::element_type(node.required<std::int64_t>("to"));
  require(bit_width(to) == bit_width(x.element()), "{} and {} differ in width", x.element(), to);
  if (x.element() == to) return {x};
  if (const Tensor* known = x.constant(); known != nullptr && to != boolean) {
    return {b.constant(Tensor(to, known->shape(), known->storage()))};
  }
  for (const ElementType side : {x.element(), to}) {
    require(!is_float(side) || side == f32, "the bits of {} can only be read from a constant", side);
  }
  if (to == f32) return {float_of(b, b.cast(x, i32))};
  return {b.cast(x.element() == f32 ? bits_of(b, x) : x, to)};
}

}  // namespace

std::span<const Row> bit_cast_rows() {
  static constexpr std::array kRows{Row{"BitCast", {26}, bit_cast, "Cast, Eltwise"}};
  return kRows;
}

}  // namespace onnx2ir::mapping
