#include "runtime/helpers/convert.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "ir/narrow_float.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/vector.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace onnx2ir::runtime {
namespace {

using enum ElementType;

/// Weights are often misaligned in their file, and reading them in place saves a copy.
template <class T>
T load(const std::byte* bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

template <class From, class To, class Function>
void transform(const Tensor& x, std::span<To> out, const Function& function) {
  const std::byte* const in = x.bytes().data();
  for (std::size_t index = 0; index < out.size(); ++index) out[index] = function(load<From>(in, index));
}

float half_to_float(std::uint16_t half) {
  const std::uint32_t shifted = (half & 0x7FFFU) << 13U;
  // Scaling corrects the exponent's bias, and normalises a subnormal number as well.
  const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  const std::uint32_t bits = shifted >= 0x0F800000U ? shifted | 0x7F800000U : finite;
  return std::bit_cast<float>(bits | (half & 0x8000U) << 16U);
}

std::uint16_t float_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t size = bits & 0x7FFFFFFFU;
  std::uint32_t half = std::min((size - 0x38000000U + 0xFFFU + (size >> 13U & 1U)) >> 13U, 0x7C00U);
  // Adding a half lets the processor round to the spacing of subnormal numbers.
  if (size < 0x38800000U) half = std::bit_cast<std::uint32_t>(std::fabs(value) + 0.5F) - 0x3F000000U;
  if (size > 0x7F800000U) half = 0x7E00U | (size >> 13U & 0x3FFU);
  return static_cast<std::uint16_t>(half | (bits >> 16U & 0x8000U));
}

std::uint16_t float_to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((std::isnan(value) ? bits | 0x400000U : bits + 0x7FFFU + (bits >> 16U & 1U)) >>
                                    16U);
}

#ifdef __x86_64__
constexpr std::size_t kHalvesAtOnce = 8;

[[gnu::target("avx,f16c")]] void halves_to_floats(const std::byte* in, std::span<float> out) {
  std::size_t at = 0;
  for (; at + kHalvesAtOnce <= out.size(); at += kHalvesAtOnce) {
    _mm256_storeu_ps(&out[at], _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(in + 2 * at))));
  }
  for (; at < out.size(); ++at) out[at] = half_to_float(load<std::uint16_t>(in, at));
}

[[gnu::target("avx,f16c")]] void floats_to_halves(const std::byte* in, std::span<std::uint16_t> out) {
  std::size_t at = 0;
  for (; at + kHalvesAtOnce <= out.size(); at += kHalvesAtOnce) {
    const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(in + 4 * at));
    _mm_storeu_si128(reinterpret_cast<__m128i_u*>(&out[at]), _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
  }
  for (; at < out.size(); ++at) out[at] = float_to_half(load<float>(in, at));
}
#endif

template <class To, class From>
To number_cast(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr double kLimit = std::is_signed_v<To> ? 0x1p63 : 0x1p64;
    if (std::isnan(value)) return 0;
    if (value >= kLimit) return std::numeric_limits<To>::max();
    if (value < 0) return static_cast<To>(static_cast<std::int64_t>(std::max<double>(value, -0x1p63)));
  }
  return static_cast<To>(value);
}

/// For the types of at most a byte that C++ cannot read.
template <class To>
void read_by_table(const Tensor& x, std::span<To> out) {
  const std::size_t width = bit_width(x.element());
  std::array<To, 256> table{};
  for (std::uint16_t bits = 0; bits < 1U << width; ++bits) {
    const int integer = bits > highest_value(x.element()) ? bits - (1 << width) : bits;
    table[bits] = number_cast<To>(is_float(x.element()) ? decode_narrow_float(x.element(), bits) : integer);
  }
  const std::span in = x.values<std::uint8_t>();
  for (std::size_t at = 0; at < out.size(); ++at) {
    out[at] = table[in[at * width / 8] >> (at * width % 8) & ((1U << width) - 1)];
  }
}

template <class To>
void read(const Tensor& x, std::span<To> out) {
  const auto as = [&]<class From>(From) { transform<From>(x, out, [](From value) { return number_cast<To>(value); }); };
  switch (x.element()) {
    case boolean: return transform<std::uint8_t>(x, out, [](std::uint8_t byte) { return static_cast<To>(byte != 0); });
    case f16: return transform<std::uint16_t>(x, out, [](auto bits) { return number_cast<To>(half_to_float(bits)); });
    case bf16:
      return transform<std::uint16_t>(
          x, out, [](std::uint32_t bits) { return number_cast<To>(std::bit_cast<float>(bits << 16U)); });
    case f32: return as(float{});
    case f64: return as(double{});
    case i8: return as(std::int8_t{});
    case i16: return as(std::int16_t{});
    case i32: return as(std::int32_t{});
    case i64: return as(std::int64_t{});
    case u8: return as(std::uint8_t{});
    case u16: return as(std::uint16_t{});
    case u32: return as(std::uint32_t{});
    case u64: return as(std::uint64_t{});
    default: return read_by_table(x, out);
  }
}

/// Fills `y` with the low bits of what `encode` makes of each element.
template <class From, class Encode>
void write(const Tensor& x, Tensor& y, const Encode& encode) {
  if (bit_width(y.element()) >= 8) {
    with_bits(y.element(), [&]<class Bits>(Bits) {
      transform<From>(x, y.writable<Bits>(), [&](From value) { return static_cast<Bits>(encode(value)); });
    });
    return;
  }
  const std::span in = x.values<From>();
  const std::span out = y.writable<std::uint8_t>();
  const std::size_t width = bit_width(y.element());
  std::ranges::fill(out, 0);
  for (std::size_t at = 0; at < in.size(); ++at) {
    out[at * width / 8] |= static_cast<std::uint8_t>((encode(in[at]) & ((1U << width) - 1)) << (at * width % 8));
  }
}

}  // namespace

Tensor convert(Session& session, const Tensor& x, ElementType to) {
  const ElementType from = x.element();
  if (from == to) return x;
  Tensor y = session.allocate(to, x.shape());
#ifdef __x86_64__
  if (has_wide_vectors() && ((from == f16 && to == f32) || (from == f32 && to == f16))) {
    if (to == f32) halves_to_floats(x.bytes().data(), y.writable<float>());
    if (to == f16) floats_to_halves(x.bytes().data(), y.writable<std::uint16_t>());
    return y;
  }
#endif
  if (to == f32 || to == f64 || to == i64 || to == u64) {
    with_number(to, [&]<class To>(To) { read(x, y.writable<To>()); });
  } else if (from == f32 && to == f16) {
    transform<float>(x, y.writable<std::uint16_t>(), [](float value) { return float_to_half(value); });
  } else if (from == f32 && to == bf16) {
    transform<float>(x, y.writable<std::uint16_t>(), [](float value) { return float_to_bfloat(value); });
  } else if (to == boolean) {
    transform<double>(convert(session, x, f64), y.writable<bool>(), [](double value) { return value != 0; });
  } else if (is_float(to)) {
    write<double>(convert(session, x, f64), y, [to](double value) { return encode_narrow_float(to, value); });
  } else {
    write<std::uint64_t>(convert(session, x, i64), y, [](std::uint64_t value) { return value; });
  }
  return y;
}

}  // namespace onnx2ir::runtime
