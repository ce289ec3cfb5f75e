#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "converter/edit/edits.hpp"
#include "frontends/onnx/model.hpp"

namespace onnx2ir {

/// Gives the inputs the specs' shapes, and then the batch size. If the model has the old batch size baked in, the
/// inputs keep that, and `ports` gets the change that `rebatch` is to make after import.
void reshape_inputs(const std::vector<InputSpec>& specs, std::optional<std::int64_t> batch, PortEdits& ports,
                    frontend::Model& model);

}  // namespace onnx2ir
