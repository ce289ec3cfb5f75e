#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "converter/edit/edits.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

/// Where the samples of a batch lie in a tensor: its `axis` runs over `outer`, then over the samples, then over
/// whatever remains.
struct BatchPlace {
  std::size_t axis = 0;
  Dim outer = 1;

  friend bool operator==(const BatchPlace&, const BatchPlace&) = default;
};

/// Follows the batch through a graph and its bodies, to prove that no layer mixes samples.
class BatchTrace {
 public:
  using Place = std::optional<BatchPlace>;

  /// The graph's inputs have the old batch size.
  BatchTrace(const Graph& graph, const BatchChange& change);

  bool depends_on_batch(Value value) const { return places_.contains(value); }
  /// Nothing for a value that is the same for all samples, and from the first layer on that may mix samples.
  Place place_of(Value value) const;
  /// Where an input of a layer must have the samples, if it has none itself; nothing if it can stay as it is.
  Place place_needed(const Layer& layer, std::size_t input) const;

  /// The first layer that may mix samples and that an output depends on, or null.
  const Layer* obstacle() const { return obstacle_; }
  /// The layer that merges an output's batch axis into another, though the model does not say how. Else null.
  const Layer* merging_layer(const Graph& graph) const;

 private:
  void follow(const Graph& graph);
  Place through(const Layer& layer) const;
  Place through_reshape(const Layer& layer) const;
  bool follow_branches(const Layer& layer);
  bool follow_loop(const Layer& layer);
  void hand_over(Value from, Value to);
  bool can_be_spread(const Layer& layer) const;

  const BatchChange& change_;
  std::unordered_map<Value, Place, Value::Hash> places_;
  const Layer* obstacle_ = nullptr;
  /// While it is still open which states of a loop hold samples.
  bool is_tentative_ = false;
};

/// Whether the layer only drops or adds axes, or takes the one sample out of a batch of one.
bool acts_as_reshape(const Layer& layer, const BatchPlace& place);

}  // namespace onnx2ir
