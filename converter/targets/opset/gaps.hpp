#pragma once

#include "converter/targets/target.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir::opset {

/// Adds a problem for each layer of a legalised graph that the target cannot read or run correctly. Returns the oldest
/// target, in the same format or a later one, that can take them all.
const Target& check_gaps(const Graph& graph, const Target& target, Diagnostics& diagnostics);

}  // namespace onnx2ir::opset
