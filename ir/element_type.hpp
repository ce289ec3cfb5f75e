#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "support/error.hpp"

namespace onnx2ir {

/// Named as IR v11 names them. Types narrower than a byte are packed, first element in the low bits.
enum class ElementType : std::uint8_t {
  undefined,
  boolean,
  f4e2m1,
  f8e4m3,
  f8e5m2,
  f8e8m0,
  f16,
  bf16,
  f32,
  f64,
  i2,
  i4,
  i8,
  i16,
  i32,
  i64,
  u2,
  u4,
  u8,
  u16,
  u32,
  u64,
};

std::string_view to_string(ElementType type);
std::optional<ElementType> parse_element_type(std::string_view name);
std::size_t bit_width(ElementType type);

constexpr bool is_float(ElementType type) { return type >= ElementType::f4e2m1 && type <= ElementType::f64; }
constexpr bool is_integer(ElementType type) { return type >= ElementType::i2; }
constexpr bool is_unsigned(ElementType type) { return type >= ElementType::u2; }

/// The range of finite values.
double lowest_value(ElementType type);
double highest_value(ElementType type);

/// Whether every value of `from` is also a value of `to`.
bool converts_exactly(ElementType from, ElementType to);

/// The element type that C++ type `T` stores.
template <class T>
constexpr ElementType element_type_of() {
  using enum ElementType;
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  if constexpr (std::is_same_v<T, bool>) return boolean;
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? i8 : u8;
  if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? i16 : u16;
  if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? i32 : u32;
  return std::is_signed_v<T> ? i64 : u64;
}

}  // namespace onnx2ir

template <>
struct fmt::formatter<onnx2ir::ElementType> : onnx2ir::FormatAsString<onnx2ir::ElementType> {};
