#pragma once

#include "converter/stateful/stateful.hpp"

namespace onnx2ir {

/// An input, and the output that feeds it in the next run.
struct StatePair {
  /// Stands for the size of the batch in `initial_sizes`.
  static constexpr std::int64_t kBatch = -1;

  Layer* input;
  Layer* output;
  /// Of the zeros that the first run gets.
  Ints initial_sizes;
};

/// Throws, saying why, if there is none, or one cannot be state.
std::vector<StatePair> find_state_pairs(const StateRequest& request, const Graph& graph);

/// The input whose first axis tells the size of the batch. Throws if there is none.
Value batch_source(const Graph& graph, const std::vector<StatePair>& pairs);

/// The input or output of that name, or null.
Layer* find_port(const std::vector<Layer*>& ports, std::string_view name);

}  // namespace onnx2ir
