#pragma once

#include "ir/tensor.hpp"

namespace onnx2ir::runtime {

/// What a Cast layer computes. A float is truncated to a 64-bit integer, with saturation, and then wraps round.
Tensor convert(const Tensor& x, ElementType to);

}  // namespace onnx2ir::runtime
