#pragma once

#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

// What the operators of ai.onnx.ml share.

/// In the order of TreeEnsemble's post_transform.
enum class Transform : std::uint8_t { none, softmax, logistic };

Transform read_transform(const OnnxNode& node);
Value transformed(Builder& b, Value scores, Transform transform);

/// A constant list.
Value numbers(Builder& b, const std::vector<double>& values, ElementType element = ElementType::f32);
/// The input as floats [N, features]; a list is one sample.
Value samples(Builder& b, const OnnxNode& node);
Ints read_labels(const OnnxNode& node, std::string_view name);

}  // namespace onnx2ir::mapping
