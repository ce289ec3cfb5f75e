#pragma once

#include "ir/graph.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir::xml {

/// Reads IR v4 to v7.
Graph read_classic(const Net& net);

}  // namespace onnx2ir::xml
