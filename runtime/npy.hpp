#pragma once

#include <string>

#include "ir/tensor.hpp"

/// NumPy's .npy files.
namespace onnx2ir::runtime {

bool is_npy(Bytes file);

/// Reads booleans, integers and floats in either byte order and either axis order.
Tensor read_npy(const Storage& file);

/// What precedes the tensor's bytes in a file. Throws unless NumPy has its element type.
std::string npy_header(const Tensor& tensor);

/// The type itself if NumPy has it, else one that holds all its values.
ElementType npy_element_type(ElementType element);

}  // namespace onnx2ir::runtime
