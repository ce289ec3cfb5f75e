#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ir/builder.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

/// Looks at a layer and, backward, at what feeds it. It checks first and builds second, and returns one replacement
/// for each of the layer's outputs (null for an unused one), or nothing to leave the layer alone.
using Rewrite = Values (*)(Builder& b, const Layer& layer);

/// Walks the graph once, bodies included, trying the rewrites on each layer in turn, and then on the layers that a
/// rewrite added. It checks the replacements' types, hands names on, and erases what has become dead.
/// Returns how often each rewrite fired. An error names the layer that it came from.
std::vector<std::size_t> rewrite_graph(Graph& graph, Folder& folder, std::span<const Rewrite> rewrites);

}  // namespace onnx2ir
