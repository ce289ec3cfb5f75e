#pragma once

#include <optional>

#include "ir/builder.hpp"

// Questions that many rewrites ask.
namespace onnx2ir {

bool is_eltwise(const Layer& layer, Eltwise::Operation operation);
bool is_activation(const Layer& layer, Activation::Function function);

/// Whether the value is a small constant whose elements all equal `number`.
bool is_all(Value value, double number);

/// The element of a constant that has just one.
std::optional<double> single_number(Value value);

/// The elements of a constant.
std::optional<Ints> constant_ints(Value value);

/// Whether the two provably have the same shape.
bool same_shape(Value a, Value b);

/// Whether exactly one layer reads the value, in however many of its inputs.
bool has_one_reader(Value value);

/// The layer behind the value's only use, if that is an `L`; else null.
template <LayerType L>
Layer* only_reader(Value value) {
  return value.has_one_use() && value.uses().front().layer->is<L>() ? value.uses().front().layer : nullptr;
}

/// Whether OpenVINO can compute the layer as it loads. Looks only a short way back: what the passes leave of arithmetic
/// on constants is short.
bool needs_only_constants(const Layer& layer);

}  // namespace onnx2ir
