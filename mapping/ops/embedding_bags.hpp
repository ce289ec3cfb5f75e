#pragma once

#include "ir/builder.hpp"

namespace onnx2ir::mapping {

struct EmbeddingBags {
  Value table;
  /// [bags, size]; or a list, if there are offsets.
  Value indices;
  /// Where each bag starts among the indices. May be null, like the weights, of which there is one for each index.
  Value offsets;
  Value weights;
  bool averages = false;
  /// The row that an empty bag gets, or null for zeros.
  Value default_index;
};

/// The sum or the mean of each bag's rows.
Value embedding_bags(Builder& b, const EmbeddingBags& bags);

}  // namespace onnx2ir::mapping
