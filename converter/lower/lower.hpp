#pragma once

#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

struct LowerOptions {
  /// In v11 too, a recurrent sequence becomes a TensorIterator over a cell.
  bool tensor_iterator = false;
};

/// Rewrites the graph so that each layer is one operation of IR v11 which OpenVINO computes correctly.
/// Layers that have no such form are listed in `diagnostics.problems`, and the graph must then not be written.
void lower_to_v11(Graph& graph, const LowerOptions& options, Diagnostics& diagnostics);

/// The same for the classic layers of IR v7. The graph's inputs are static.
void lower_to_classic(Graph& graph, Diagnostics& diagnostics);

}  // namespace onnx2ir
