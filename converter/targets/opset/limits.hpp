#pragma once

#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir::opset {

/// Whether the value is made of sizes, positions, narrow integers and small constants alone.
/// Such values are taken to stay below 2^24, where f32 is exact, so they need neither detours nor warnings.
bool is_modest(Value value);

/// Whether a power's exponent is one constant, low enough for the power to be written as a product.
bool is_small_power(const Layer& layer);

/// Warns once of each limit of OpenVINO's number types that can change this graph's results.
void warn_of_runtime_limits(const Graph& graph, Diagnostics& diagnostics);

}  // namespace onnx2ir::opset
