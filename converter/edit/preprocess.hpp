#pragma once

#include <cstdint>

#include "converter/edit/edits.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

enum class Preprocessing : std::uint8_t {
  /// Layer by layer, as the flags define it.
  literal,
  /// In the weights of the first convolution, where that is exact.
  folded,
};

/// Gives inputs and outputs their new types, layouts and bounds. An input is cast, permuted, has its channels reversed
/// and the mean subtracted, and is divided, in that order. Returns whether it added layers.
bool preprocess(const PortEdits& edits, Preprocessing style, Graph& graph, Diagnostics& diagnostics);

}  // namespace onnx2ir
