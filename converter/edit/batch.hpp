#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "converter/edit/edits.hpp"
#include "frontends/onnx/model.hpp"

namespace onnx2ir {

/// Gives the inputs the specs' shapes, and then the batch size. Where the old batch size is baked into Reshape nodes,
/// repairs them if that provably gives each sample its own result, and otherwise throws, naming the node in the way.
void reshape_inputs(const std::vector<InputSpec>& specs, std::optional<std::int64_t> batch, const PortEdits& ports,
                    frontend::Model& model);

}  // namespace onnx2ir
