#pragma once

#include <span>

#include "ir/op.hpp"
#include "ir/tensor.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

bool has_kernel(const Op& op);

/// Computes one layer. Throws if the inputs do not suit it.
Tensors evaluate(Session& session, const Op& op, std::span<const Tensor> inputs);
/// For a layer that keeps nothing between calls.
inline Tensors evaluate(const Op& op, std::span<const Tensor> inputs) {
  Session session;
  return evaluate(session, op, inputs);
}

}  // namespace onnx2ir::runtime
