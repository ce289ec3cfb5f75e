#pragma once

#include "converter/edit/edits.hpp"
#include "frontends/onnx/model.hpp"

namespace onnx2ir {

/// Cuts, freezes and reshapes the model, and returns what is left for `preprocess` to do to its graph.
PortEdits edit_onnx(const Edits& edits, frontend::Model& model);

/// Gives the model's inputs new shapes, which is all that the specs may ask for.
void apply_input_specs(const std::vector<InputSpec>& specs, frontend::Model& model);

}  // namespace onnx2ir
