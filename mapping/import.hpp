#pragma once

#include <functional>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/builder.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir::mapping {

struct ImportOptions {
  /// Told of each node, in subgraphs too, once it is mapped. The outputs live until dead layers are erased;
  /// constant inputs may not outlive the call. A loop's body may be mapped more than once, and the last time counts.
  std::function<void(const frontend::Node& node, const Values& inputs, const Values& outputs)> observer;
};

/// Maps every node to layers. One that cannot be mapped becomes an Unconverted layer, so this always returns a graph.
Graph import_model(const frontend::Model& model, Folder* folder, Diagnostics& diagnostics,
                   const ImportOptions& options = {});

/// What the graph's Unconverted layers have to report. Erase dead layers first: theirs do not matter.
std::vector<Problem> unconverted_nodes(const Graph& graph);

/// What messages and layers call a node: its name, or else that of its first output.
const std::string& display_name(const frontend::Node& node);

Problem problem_with(const frontend::Node& node, std::string cause, std::string remedy = {});

}  // namespace onnx2ir::mapping
