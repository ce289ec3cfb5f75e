#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "ir/graph.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

/// False for inputs, outputs and constants.
bool needs_kernel(const Layer& layer);
/// Throws, naming the layer, if one has no kernel. Bodies count too.
void require_kernels(const Graph& graph);

/// Runs a graph, which must outlive it unchanged. Several threads may call `run` at once, each with its own session.
class Executor {
 public:
  /// Sees each value as it is computed, apart from those inside bodies, and may put another in its place.
  using Observer = std::function<void(Value, Tensor&)>;

  /// Throws if a kernel is missing.
  explicit Executor(const Graph& graph);

  /// Inputs and outputs are in the graph's order. Throws if an input is not of its declared type.
  Tensors run(Session& session, Tensors inputs, const Observer& observe = {}) const;

 private:
  /// Values live in numbered slots.
  using Slots = std::vector<std::size_t>;

  struct Step {
    const Layer* layer;
    Slots inputs;
    /// The outputs take consecutive slots.
    std::size_t first_output;
    /// The values that no later step reads.
    Slots finished;
  };

  void check_inputs(const Tensors& inputs) const;

  const Graph* graph_;
  std::vector<Step> steps_;
  Slots outputs_;
  std::size_t slot_count_ = 0;
};

}  // namespace onnx2ir::runtime
