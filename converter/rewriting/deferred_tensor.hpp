#pragma once

#include <cstddef>

#include "ir/op.hpp"
#include "ir/tensor.hpp"

namespace onnx2ir {

/// Output `index` of `op` on `inputs`, computed only when it is read. Where each row of the result follows from rows
/// or columns of the inputs, reading a window computes just that window.
Tensor deferred_tensor(const Op& op, Tensors inputs, std::size_t index, const TensorType& type);

}  // namespace onnx2ir
