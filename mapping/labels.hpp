#pragma once

#include "frontends/onnx/model.hpp"
#include "ir/graph.hpp"

namespace onnx2ir::mapping {

/// An IR gives neither strings nor maps. So an output of class labels becomes one of their indices, and the map of a
/// final ZipMap becomes its tensor of probabilities.
struct NumericOutputs {
  frontend::Model model;
  /// Each label, at "labels", the output's name and its index.
  std::vector<Graph::Info> labels;
  std::vector<Problem> warnings;
};

/// Nothing if the model has no such output.
std::optional<NumericOutputs> with_numeric_outputs(const frontend::Model& model);

}  // namespace onnx2ir::mapping
