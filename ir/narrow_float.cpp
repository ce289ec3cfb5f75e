#include "ir/narrow_float.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace onnx2ir {
namespace {

/// Bit patterns here leave out the sign.
struct Encoding {
  int exponent_bits;
  int fraction_bits;
  unsigned largest;
  unsigned overflow;
  unsigned nan;

  int smallest_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  unsigned sign() const { return 1U << (exponent_bits + fraction_bits); }
};

Encoding encoding_of(ElementType type) {
  switch (type) {
    case ElementType::f4e2m1: return {2, 1, 0x7, 0x7, 0x7};
    case ElementType::f8e4m3: return {4, 3, 0x7E, 0x7F, 0x7F};
    case ElementType::f8e5m2: return {5, 2, 0x7B, 0x7C, 0x7F};
    case ElementType::f16: return {5, 10, 0x7BFF, 0x7C00, 0x7E00};
    case ElementType::bf16: return {8, 7, 0x7F7F, 0x7F80, 0x7FC0};
    default: fail("{} is not a narrow float type", type);
  }
}

double decode_magnitude(const Encoding& format, unsigned bits) {
  if (bits > format.largest) {
    const bool infinite = bits == format.overflow && bits != format.nan;
    return infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  const unsigned binade = std::max(bits >> format.fraction_bits, 1U) - 1;
  const unsigned significand = bits - (binade << format.fraction_bits);
  return std::ldexp(significand, static_cast<int>(binade) + format.smallest_exponent() - format.fraction_bits);
}

unsigned encode_magnitude(const Encoding& format, double value) {
  if (std::isnan(value)) return format.nan;
  if (std::isinf(value)) return format.overflow;
  const int exponent = std::max(std::ilogb(value), format.smallest_exponent());
  const auto significand = static_cast<unsigned>(std::nearbyint(std::ldexp(value, format.fraction_bits - exponent)));
  // A significand that rounds up to the next power of two carries into the exponent.
  const unsigned bits =
      (static_cast<unsigned>(exponent - format.smallest_exponent()) << format.fraction_bits) + significand;
  return bits > format.largest ? format.overflow : bits;
}

// f8e8m0 holds a power of two, and no sign.
constexpr int kPowerBias = 127;
constexpr std::uint16_t kNoPower = 0xFF;

std::uint16_t encode_power(double value) {
  if (std::isnan(value)) return kNoPower;
  const int power = std::ilogb(std::clamp(std::fabs(value), 0x1p-127, 0x1p127) * 4 / 3);
  return static_cast<std::uint16_t>(power + kPowerBias);
}

}  // namespace

double decode_narrow_float(ElementType type, std::uint16_t bits) {
  if (type == ElementType::f8e8m0)
    return bits == kNoPower ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1, bits - kPowerBias);
  const Encoding format = encoding_of(type);
  const double magnitude = decode_magnitude(format, bits & (format.sign() - 1));
  return (bits & format.sign()) != 0 ? -magnitude : magnitude;
}

std::uint16_t encode_narrow_float(ElementType type, double value) {
  if (type == ElementType::f8e8m0) return encode_power(value);
  const Encoding format = encoding_of(type);
  const unsigned sign = std::signbit(value) ? format.sign() : 0;
  return static_cast<std::uint16_t>(sign | encode_magnitude(format, std::fabs(value)));
}

}  // namespace onnx2ir
