#pragma once

#include "cli/command.hpp"
#include "tools/verify/verify.hpp"

namespace onnx2ir::cli {

/// Prints the warnings and the report, and returns the exit status. If `quiet`, only a failure is reported.
int report(const Verification& verification, bool quiet = false);

/// --engine and --device. `choice` must outlive them.
std::vector<Option> engine_flags(EngineChoice& choice);

}  // namespace onnx2ir::cli
