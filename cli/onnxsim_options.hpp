#pragma once

#include "cli/command.hpp"
#include "tools/simplify/simplify.hpp"

namespace onnx2ir::cli {

/// onnxsim's spelling: "x:1,3,224,224", or just the sizes for the first input. The name may hold colons.
InputSpec parse_onnxsim_shape(const std::string& text);

/// The flags of onnxsim, each with its meaning or else refused. `options` must outlive them.
std::vector<Option> onnxsim_flags(SimplifyOptions& options);

}  // namespace onnx2ir::cli
