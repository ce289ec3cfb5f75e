#pragma once

#include "converter/edit/edits.hpp"
#include "ir/builder.hpp"

namespace onnx2ir {

/// Builds the graph again for another batch size, so that each sample gets the result that it had in the old batch.
/// Throws, naming the node in the way, unless that is provably so.
void rebatch(const BatchChange& change, ConstantEvaluator& folding, Graph& graph);

}  // namespace onnx2ir
