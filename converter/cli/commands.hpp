#pragma once

#include "converter/cli/command.hpp"

namespace onnx2ir::cli {

Command convert_command();

}  // namespace onnx2ir::cli
