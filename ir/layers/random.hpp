#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (shape) -> f32 numbers from 0 up to, but not including, 1; others each time.
struct RandomUniform {
  static constexpr std::string_view kName = "RandomUniform";
  static Traits traits() { return {.opaque = true, .random = true}; }
  /// Chooses the series of numbers; 0 for any.
  std::int64_t seed = 0;

  auto fields() const { return std::tie(seed); }
  static Types infer(const Operands& in);
};

}  // namespace onnx2ir
