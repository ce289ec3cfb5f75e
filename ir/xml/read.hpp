#pragma once

#include <string>

#include "ir/xml/read_opset.hpp"

namespace onnx2ir::xml {

/// Whether the file begins as an IR's .xml does, whatever it is called. Throws if it cannot be read.
bool is_ir_file(const std::string& path);
bool is_ir(Bytes contents);

/// Reads IR v4 to v7, v10 or v11, with the .bin beside it, as the ordinary layers. Weights stay in the mapped file.
/// Errors name the layer; the caller adds the file.
///
/// Nothing is folded, so some layers may have constant inputs alone. A classic FP16 network computes in FP32, as it
/// did on the CPU, with a Cast after each of its weights.
Graph read_ir(const std::string& xml_path);
Graph read_ir(const Net& net, const Reading& reading);

}  // namespace onnx2ir::xml
