#pragma once

#include "cli/command.hpp"

namespace onnx2ir::cli {

/// The command that prints shell completions or the manual page for `commands`, which will include it.
Command reference_command(const std::vector<Command>& commands);

}  // namespace onnx2ir::cli
