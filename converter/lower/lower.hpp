#pragma once

#include <functional>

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

struct ClassicOptions {
  /// The classic FP16 form: the net, its layers and its ports are FP16, and blobs are cast as they are written.
  /// Ask for it here instead of compressing the graph's constants first.
  bool fp16 = false;
  /// With `fp16`, asked about each float constant that an ordinary layer reads, after all folding; the value's uses
  /// show what it feeds. If it says yes, that layer's blobs stay FP32. May be empty.
  std::function<bool(Value constant)> must_stay_fp32;
};

/// The same for the classic layers of IR v7. The graph's inputs are static.
void lower_to_classic(Graph& graph, Diagnostics& diagnostics, const ClassicOptions& options = {});

}  // namespace onnx2ir
