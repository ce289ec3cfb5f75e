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

/// An IEEE format that f32 holds exactly.
struct Format {
  explicit Format(ElementType type)
      : bits(static_cast<int>(bit_width(type))), fraction_bits(type == f16 ? 10 : bits - 9) {
    require(type == f32 || type == f16 || type == bf16, "the bits of {} can only be read from a constant", type);
  }

  /// The exponent field of infinity and NaN.
  int top_exponent() const { return (1 << (bits - 1 - fraction_bits)) - 1; }
  /// The power of two that the last bit is worth.
  int unit(int exponent) const { return std::max(exponent, 1) - top_exponent() / 2 - fraction_bits; }
  double implicit_one() const { return std::ldexp(1.0, fraction_bits); }
  double sign_bit() const { return -std::ldexp(1.0, bits - 1); }

  int bits;
  int fraction_bits;
};

/// x * 2 ^ (direction * unit), in two steps, since f32 may not hold the factor.
Value scaled_by_unit(Builder& b, const Format& format, Value x, Value exponents, int direction) {
  for (const bool is_first : {true, false}) {
    std::vector<float> factors;
    for (int exponent = 0; exponent <= format.top_exponent(); ++exponent) {
      const int power = direction * format.unit(exponent);
      factors.push_back(std::ldexp(1.F, is_first ? power / 2 : power - power / 2));
    }
    x = b.mul(x, b.gather(b.constant(Tensor::of({std::ssize(factors)}, factors)), exponents));
  }
  return x;
}

Value bits_of(Builder& b, Value given) {
  const Format format(given.element());
  const Value x = b.cast(given, f32);
  const Value size = b.apply(Function::abs, x);
  std::vector<float> bounds;
  for (int exponent = 1; exponent < format.top_exponent(); ++exponent) {
    bounds.push_back(std::ldexp(1.F, format.unit(exponent) + format.fraction_bits));
  }
  const Value reached = b.eltwise(Eltwise::Operation::greater_equal, b.unsqueeze(size, {-1}),
                                  b.constant(Tensor::of({std::ssize(bounds)}, bounds)));
  const Value exponent = b.reduce(Reduce::Operation::sum, b.cast(reached, i32), {-1}, false);
  const Value significand = b.cast(scaled_by_unit(b, format, size, exponent, -1), i32);
  const double infinity = format.top_exponent() * format.implicit_one();
  Value bits = b.add(b.mul(b.max(b.sub(exponent, 1), 0), format.implicit_one()), significand);
  bits = b.select(b.apply(Function::is_inf, x), infinity, bits);
  bits = b.select(b.apply(Function::is_nan, x), infinity + format.implicit_one() / 2, bits);
  // The reciprocal tells the two zeros apart.
  const Value is_negative = b.logical_or(b.less(x, 0), b.less(b.div(1, x), 0));
  return b.select(is_negative, b.add(bits, format.sign_bit()), bits);
}

Value float_of(Builder& b, Value given, ElementType to) {
  const Format format(to);
  const Value bits = b.cast(b.cast(given, format.bits == 16 ? i16 : i32), i32);
  const auto masked = [&b](Value x, double mask) { return b.eltwise(Eltwise::Operation::bitwise_and, x, mask); };
  const Value exponent =
      masked(b.eltwise(Eltwise::Operation::shift_right, masked(bits, -format.sign_bit() - 1), format.fraction_bits),
             format.top_exponent());
  const Value fraction = b.cast(masked(bits, format.implicit_one() - 1), f32);
  const Value significand = b.select(b.less(0, exponent), b.add(fraction, format.implicit_one()), fraction);
  const Value special = b.select(b.equal(fraction, 0), b.scalar(f32, std::numeric_limits<double>::infinity()),
                                 std::numeric_limits<double>::quiet_NaN());
  const Value size =
      b.select(b.equal(exponent, format.top_exponent()), special, scaled_by_unit(b, format, significand, exponent, 1));
  return b.cast(b.mul(size, b.select(b.less(bits, 0), b.scalar(f32, -1), 1)), to);
}

Values bit_cast(Builder& b, const OnnxNode& node) {
  Value x = node.input(0);
  const ElementType to = frontend::element_type(node.required<std::int64_t>("to"));
  require(bit_width(to) == bit_width(x.element()), "{} and {} differ in width", x.element(), to);
  if (x.element() == to) return {x};
  if (const Tensor* known = x.constant(); known != nullptr && to != boolean) {
    return {b.constant(Tensor(to, known->shape(), known->storage()))};
  }
  if (is_float(x.element())) x = bits_of(b, x);
  return {is_float(to) ? float_of(b, x, to) : b.cast(x, to)};
}

constexpr std::array kRows{Row{"BitCast", {26}, bit_cast, "Cast, Eltwise"}};

}  // namespace

std::span<const Row> bit_cast_rows() { return kRows; }

}  // namespace onnx2ir::mapping
