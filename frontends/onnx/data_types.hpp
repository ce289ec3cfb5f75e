#pragma once

#include <cstdint>
#include <string>

#include "ir/element_type.hpp"

namespace onnx2ir::frontend {

/// Undefined if the IR has no element type for this TensorProto.DataType.
ElementType find_element_type(std::int64_t number);

/// "a string tensor".
std::string tensor_of_type(std::int64_t number);

}  // namespace onnx2ir::frontend
