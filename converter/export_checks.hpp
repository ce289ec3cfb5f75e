#pragma once

#include <memory>
#include <string>
#include <vector>

#include "converter/compress/survey.hpp"
#include "frontends/onnx/model.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

// Signs that a model, though valid, is not what its author meant to export.
namespace onnx2ir {

/// Warns of inputs that no output uses, of outputs that depend on no input's values, and of much dynamic quantisation.
std::vector<Problem> check_nodes(const frontend::Graph& graph);

/// Warns of a batch size baked into a Reshape under a dynamic input, and of small weights that are not finite.
/// The graph is as imported.
void check_layers(const Graph& graph, std::vector<Problem>& warnings);

/// A warning that applies once the weights have been seen not to be finite.
struct WeightWatch {
  std::shared_ptr<const WatchedWeights> weights;
  Problem warning;
};

/// Watches the large weights that passes have changed, since writing reads those anyway.
std::vector<WeightWatch> watch_computed_weights(Graph& graph);

}  // namespace onnx2ir
