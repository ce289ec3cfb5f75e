#pragma once

#include "ir/layers/convolution.hpp"
#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

/// Reads strides, dilations, pads and auto_pad. The last is not yet resolved.
Window read_window(const OnnxNode& node, const Shape& input, Ints kernel);

/// The kernel of convolution weights [_, _, kernel...], checked against the kernel_shape attribute.
Ints read_kernel(const OnnxNode& node, Value weights);

/// Reads all the attributes of a Conv.
Convolution read_convolution(const OnnxNode& node, Value x, Value weights);

}  // namespace onnx2ir::mapping
