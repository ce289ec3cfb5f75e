#pragma once

#include <string_view>

#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {

/// Null if no such layer has a kernel; a stub if the kernel has been cropped.
const Kernel* find_kernel(std::string_view layer_name);

/// Throws, naming the layer, unless there is a kernel that computes it.
const Kernel& required_kernel(std::string_view layer_name);

}  // namespace onnx2ir::runtime
