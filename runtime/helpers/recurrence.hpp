#pragma once

#include <span>

#include "ir/layers/recurrent.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

/// One step of a cell, with the inputs and outputs of a RecurrentCell layer, in f32 or f64.
Tensors recurrent_step(Session& session, const RecurrentCell& cell, std::span<const Tensor> inputs);

}  // namespace onnx2ir::runtime
