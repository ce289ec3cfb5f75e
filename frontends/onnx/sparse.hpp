#pragma once

#include "ir/tensor.hpp"

namespace onnx2ir::frontend {

/// The dense form of a sparse tensor, which takes memory only where it is read.
/// `indices` holds a flat index, or a row of coordinates, for each of `values`.
Tensor densify(const Tensor& values, const Tensor& indices, const Ints& shape);

}  // namespace onnx2ir::frontend
