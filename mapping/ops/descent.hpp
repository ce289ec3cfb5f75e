#pragma once

#include "mapping/ops/forest.hpp"

namespace onnx2ir::mapping {

/// Where samples end up in a forest. Its nodes are laid out in slots, and one node may have several.
struct Descent {
  /// i32 [trees, N].
  Value slots_reached;
  /// For each slot, the place of its node in the forest, or -1.
  Ints nodes_in_slots;
};

/// All samples go down all trees together, one level at a time. Throws if a way never ends.
Descent descend(Builder& b, const Forest& forest, Value x);

}  // namespace onnx2ir::mapping
