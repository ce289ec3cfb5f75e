#pragma once

#include "tools/verify/verify.hpp"

namespace onnx2ir::cli {

/// Prints the warnings and the report, and returns the exit status. If `quiet`, only a failure is reported.
int report(const Verification& verification, bool quiet = false);

}  // namespace onnx2ir::cli
