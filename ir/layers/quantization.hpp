#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (x, scale, optional zero point) -> round(x / scale) + zero point, saturated to an integer type.
/// Halves go to the even neighbour. The scale and the zero point broadcast to x.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";
  static Traits traits() { return {.elementwise = true}; }
  ElementType to = ElementType::u8;

  auto fields() const { return std::tie(to); }
  Types infer(const Operands& in) const;
};

/// (levels, scale, optional zero point) -> (levels - zero point) * scale, in the scale's type.
/// The scale and the zero point broadcast to the levels. It is not folded where that would enlarge weights.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";

  static Types infer(const Operands& in);
};

}  // namespace onnx2ir
