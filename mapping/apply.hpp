#pragma once

#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

using Attributes = std::vector<frontend::Attribute>;

/// Adds the layers of an operator of the table, as its newest opset defines it. A null input is an omitted one.
Values apply_operator(Builder& b, std::string_view op, Values inputs, Attributes attributes = {},
                      std::size_t output_count = 1);

/// The node's attributes, all of which then count as read, but for those that `except` names.
Attributes attributes_of(const OnnxNode& node, std::initializer_list<std::string_view> except = {});

/// Maps the node as another operator, whose inputs and attributes it shares.
Values map_as(Builder& b, const OnnxNode& node, std::string_view op);

}  // namespace onnx2ir::mapping
