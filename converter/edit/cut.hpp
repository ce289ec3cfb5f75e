#pragma once

#include "converter/edit/edits.hpp"
#include "frontends/onnx/model.hpp"

namespace onnx2ir {

/// Cuts, freezes and reshapes the model, and returns what is left for `preprocess` to do to its graph.
PortEdits edit_model(const Edits& edits, frontend::Model& model);

}  // namespace onnx2ir
