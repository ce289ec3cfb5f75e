#pragma once

#include "ir/builder.hpp"
#include "ir/xml/classic/classic_layer.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir::xml {

/// Reads IR v4 to v7.
Graph read_classic(const Net& net);

/// Adds the ordinary layers that a layer would be read as, once it was written.
Values read_back(Builder& b, const ClassicLayer& layer, Values inputs);

}  // namespace onnx2ir::xml
