#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <bitset>
#include "ir/builder.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

/// Looks at a layer and, backward, at what feeds it. It checks first and builds second, and returns one replacement
/// for each of the layer's outputs (null for an unused one), or nothing to leave the layer alone.
using Rewrite = Values (*)(Builder& b, const Layer& layer);

/// A set of rewrites, by their places in a list.
using RewriteSet = std::bitset<256>;

/// Walks the graph once, bodies included, trying the rewrites on each layer in turn, and then on the layers that a
/// rewrite added. It checks the replacements' types, hands names and origins on, and erases what has become dead.
/// A rewrite in `once` gives the same layer on mended operands, and is not tried on that again.
/// One in `dry` only finds out whether it would fire: what it builds is thrown away, and it is not tried again.
/// Returns how often each rewrite fired. An error names the layer that it came from.
std::vector<std::size_t> rewrite_graph(Graph& graph, ConstantEvaluator& folding, std::span<const Rewrite> rewrites,
                                       RewriteSet once = {}, RewriteSet dry = {});

/// Repeats a body's layers in the builder's graph, and returns its outputs there. The builder is a copy, so that the
/// caller's keeps its name and origin.
Values inlined(Builder b, const Graph& body, const Values& arguments);
/// The same, returning what stands for `wanted` there.
Values inlined(Builder b, const Graph& body, const Values& arguments, Values wanted);

}  // namespace onnx2ir
