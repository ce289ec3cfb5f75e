#pragma once

#include "ir/builder.hpp"

namespace onnx2ir::mapping {

struct SwiGlu {
  float alpha;
  float beta;
  /// Bounds the gate from above, and the linear half on both sides.
  float limit;
};

/// gate * sigmoid(alpha * gate) * (linear + beta).
Value clamped_swiglu(Builder& b, Value gate, Value linear, const SwiGlu& settings);

}  // namespace onnx2ir::mapping
