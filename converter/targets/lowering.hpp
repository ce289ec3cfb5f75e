#pragma once

#include <string>
#include <vector>

#include "converter/compress/fp16.hpp"
#include "converter/targets/target.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

struct LoweringOptions {
  /// A recurrent sequence becomes a TensorIterator over a cell, even where the target has an operation for it.
  bool tensor_iterator = false;
  std::vector<std::string> disabled_workarounds;
  bool strict = false;
};

// Both steps return the oldest target for which they would have done the same. The IR is right from the later of the
// two on.

/// Applies the target's legalisations and workarounds, and warns of the limits that they cannot avoid.
const Target& legalize(Graph& graph, const Target& target, const LoweringOptions& options, Diagnostics& diagnostics);

/// Leaves a legalised graph just as the target's writer takes it, with its constants stored as `fp16` says, if given.
/// Layers that the target cannot run are added to the problems, and the graph must then not be written.
const Target& encode(Graph& graph, const Target& target, Fp16Plan* fp16, Diagnostics& diagnostics);

}  // namespace onnx2ir
