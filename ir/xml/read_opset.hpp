#pragma once

#include <vector>

#include "ir/builder.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir::xml {

/// What the converter adds to reading. The runtime library does without, and reads the operations that we write.
struct Reading {
  ConstantEvaluator* folding = nullptr;
  /// Tried first on each operation. It returns nothing for one that it leaves to the ordinary reader.
  Values (*read_foreign)(Builder& b, const NetLayer& source, const Values& inputs) = nullptr;
  /// Whether the inputs have the sizes that the file gives, so that the sizes on its ports can be checked.
  bool has_declared_sizes = true;
};

/// Reads IR v10 or v11.
Graph read_opset_net(const Net& net, const Reading& reading);

/// Adds the layers for one layer of the file that is neither a Parameter nor a Result.
Values read_opset_layer(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading);

/// The places of the layers in the order of reading: an Assign must find its ReadValue.
std::vector<std::size_t> reading_order(const std::vector<NetLayer>& layers);

// For the operations with bodies.

/// The type that a Parameter declares.
TensorType parameter_type(const NetLayer& parameter);

/// Adds the layers. `values` has an entry for each, which holds a Parameter's value already, and receives the others'
/// outputs; a Result's entry receives its input.
void read_opset_layers(Builder& b, const std::vector<NetLayer>& layers, std::vector<Values>& values,
                       const Reading& reading);

Values read_tensor_iterator(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading);
Values read_loop(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading);
Values read_if(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading);

}  // namespace onnx2ir::xml
