#pragma once

#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

/// Keeps a node as it is, as an Extension layer whose outputs have the declared types.
Values extension(Builder& b, const OnnxNode& node, bool trust_sizes);

}  // namespace onnx2ir::mapping
