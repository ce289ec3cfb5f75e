#pragma once

#include <cstdint>

#include "ir/element_type.hpp"

namespace onnx2ir {

/// Floats that C++ has no type for: f16, bf16 and the 8- and 4-bit ones.
constexpr bool is_narrow_float(ElementType type) { return is_float(type) && type < ElementType::f32; }

double decode_narrow_float(ElementType type, std::uint16_t bits);

/// Rounds to nearest, ties to even. Overflow gives infinity, else NaN, else the largest value,
/// whichever the type has.
std::uint16_t encode_narrow_float(ElementType type, double value);

}  // namespace onnx2ir
