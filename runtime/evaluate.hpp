#pragma once

#include <span>

#include "ir/op.hpp"
#include "ir/tensor.hpp"

namespace onnx2ir::runtime {

bool has_kernel(const Op& op);

/// Computes one layer. Throws if the inputs do not suit it.
Tensors evaluate(const Op& op, std::span<const Tensor> inputs);

}  // namespace onnx2ir::runtime
