#pragma once

#include <vector>

#include "ir/builder.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir::xml {

/// Reads IR v10 or v11.
Graph read_opset_net(const Net& net);

// For the operations with bodies.

/// The type that a Parameter declares.
TensorType parameter_type(const NetLayer& parameter);

/// Adds the layers. `values` has an entry for each, which holds a Parameter's value already, and receives the others'
/// outputs; a Result's entry receives its input.
void read_opset_layers(Builder& b, const std::vector<NetLayer>& layers, std::vector<Values>& values);

Values read_tensor_iterator(Builder& b, const NetLayer& layer, const Values& inputs);
Values read_loop(Builder& b, const NetLayer& layer, const Values& inputs);
Values read_if(Builder& b, const NetLayer& layer, const Values& inputs);

}  // namespace onnx2ir::xml
