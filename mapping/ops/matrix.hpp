#pragma once

#include "ir/builder.hpp"

namespace onnx2ir::mapping {

/// [M, K] for the rows of [M, N] and [K, N], by one matrix product. Digits are lost where rows are long, but close.
Value squared_distances(Builder& b, Value rows, Value others);

}  // namespace onnx2ir::mapping
