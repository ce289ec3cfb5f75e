#pragma once

#include "cli/command.hpp"

namespace onnx2ir::cli {

Command convert_command();
Command coverage_command();
Command ops_command();
Command inspect_command();
Command run_command();
Command verify_command();
Command simplify_command();
Command crop_command();

}  // namespace onnx2ir::cli
