#pragma once

#include "ir/tensor.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

/// What a Cast layer computes. A float is truncated to a 64-bit integer, with saturation, and then wraps round.
Tensor convert(Session& session, const Tensor& x, ElementType to);
inline Tensor convert(const Tensor& x, ElementType to) {
  Session session;
  return convert(session, x, to);
}

}  // namespace onnx2ir::runtime
