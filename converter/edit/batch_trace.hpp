#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "ir/graph.hpp"

namespace onnx2ir {

/// Where the samples of a batch lie in a tensor: its `axis` runs over `outer`, then over the samples, then over
/// whatever remains.
struct BatchPlace {
  std::size_t axis = 0;
  Dim outer = 1;

  friend bool operator==(const BatchPlace&, const BatchPlace&) = default;
};

/// Follows the batch through a graph, to prove that no layer mixes samples.
struct BatchTrace {
  /// Has the values that depend on the inputs' batch, with no place from the first layer on that may mix samples.
  std::unordered_map<Value, std::optional<BatchPlace>, Value::Hash> places;
  /// The first such layer that an output depends on, or null.
  const Layer* obstacle = nullptr;
};

/// `start` has the places in the inputs, whose batch has `size` samples.
BatchTrace trace_batch(const Graph& graph, BatchTrace start, std::int64_t size);

}  // namespace onnx2ir
