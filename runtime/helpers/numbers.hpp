#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ir/element_type.hpp"

namespace onnx2ir::runtime {

// Type dispatch: `with_number(x.element(), [&]<class T>(T) { ... })` runs the lambda with the matching C++ type.

/// For an Elements::numbers kernel whose layer is defined on floats.
template <class Work>
auto with_float(ElementType element, const Work& work) {
  if (element == ElementType::f32) return work(float{});
  require(element == ElementType::f64, "is not defined on {}", element);
  return work(double{});
}

/// For an Elements::numbers kernel whose layer is defined on integers.
template <class Work>
auto with_integer(ElementType element, const Work& work) {
  if (element == ElementType::i64) return work(std::int64_t{});
  require(element == ElementType::u64, "is not defined on {}", element);
  return work(std::uint64_t{});
}

/// For any Elements::numbers kernel.
template <class Work>
auto with_number(ElementType element, const Work& work) {
  return is_float(element) ? with_float(element, work) : with_integer(element, work);
}

/// For an Elements::whole_bytes kernel: an unsigned integer as wide as the element.
template <class Work>
auto with_bits(ElementType element, const Work& work) {
  switch (bit_width(element)) {
    case 8: return work(std::uint8_t{});
    case 16: return work(std::uint16_t{});
    case 32: return work(std::uint32_t{});
    case 64: return work(std::uint64_t{});
    default: fail("{} elements have no address", element);
  }
}

/// The type in which to add, subtract and multiply: unsigned for integers, which then wrap round.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;

template <class T>
T plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
T minus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <class T>
T times(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

template <class T>
bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

template <class T>
T magnitude(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(value);
  return is_negative(value) ? minus(T{}, value) : value;
}

/// NaN if either is.
template <class T>
T maximum(T a, T b) {
  const T larger = a < b ? b : a;
  return is_nan(b) ? b : larger;
}

/// NaN if either is.
template <class T>
T minimum(T a, T b) {
  const T smaller = b < a ? b : a;
  return is_nan(b) ? b : smaller;
}

/// The identity of a maximum over elements of type `element`, which `T` holds.
template <class T>
T bottom(ElementType element) {
  if constexpr (std::is_floating_point_v<T>) return -std::numeric_limits<T>::infinity();
  return static_cast<T>(lowest_value(element));
}

/// The identity of a minimum over elements of type `element`, which `T` holds.
template <class T>
T top(ElementType element) {
  if constexpr (std::is_floating_point_v<T>) return std::numeric_limits<T>::infinity();
  return bit_width(element) == 64 ? std::numeric_limits<T>::max() : static_cast<T>(highest_value(element));
}

}  // namespace onnx2ir::runtime
