#pragma once

#include <cstdint>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/builder.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir::mapping {

struct ImportOptions {
  /// What becomes of an operator that the table lacks. An Extension layer takes its types from the model's
  /// declarations, whose sizes are stale once the inputs have been given other shapes.
  enum class Unknown : std::uint8_t { refuse, keep_with_declared_sizes, keep_with_declared_ranks };
  Unknown unknown = Unknown::refuse;
};

/// Marks a GroupQueryAttention node whose cache only grows at its end, and is padded on the left. Its input 5 is then
/// the model's attention mask and its input 9 the positions.
inline constexpr std::string_view kAppendsToCache = "onnx2ir_appends_to_cache";

/// Maps every node to layers. One that cannot be mapped becomes an Unconverted layer, so this always returns a graph.
Graph import_model(const frontend::Model& model, ConstantEvaluator* folding, Diagnostics& diagnostics,
                   const ImportOptions& options = {});

/// What the graph's Unconverted layers have to report. Erase dead layers first: theirs do not matter.
std::vector<Problem> unconverted_nodes(const Graph& graph);

/// What messages and layers call a node: its name, or else that of its first output.
const std::string& display_name(const frontend::Node& node);

Origin origin_of(const frontend::Node& node);
Problem problem_with(const frontend::Node& node, std::string cause, std::string remedy = {});

}  // namespace onnx2ir::mapping
