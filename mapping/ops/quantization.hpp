#pragma once

#include <cstdint>

#include "ir/builder.hpp"

namespace onnx2ir::mapping {

/// How levels stand for real numbers: (level - zero point) * scale. A null zero point is 0.
struct Grid {
  Value scale;
  Value zero_point;
};

// In these two, a scale or zero point that is a list runs along `axis`; any other broadcasts.

/// Gives the scale's type.
Value dequantize(Builder& b, Value levels, const Grid& grid, std::int64_t axis);
Value quantize(Builder& b, Value x, const Grid& grid, std::int64_t axis, ElementType to);

struct Quantized {
  Value levels;
  Grid grid;
};

/// To u8, on the grid that spans x's values and 0.
Quantized quantize_dynamically(Builder& b, Value x);

// ONNX Runtime packs its levels into bytes, the first in the low bits.

ElementType unsigned_type(std::int64_t bits);
/// The bytes of a constant, seen as `element`s: `shape` leads, and one more axis takes what remains.
Value unpacked(Builder& b, const Tensor& bytes, ElementType element, Ints shape);

}  // namespace onnx2ir::mapping
