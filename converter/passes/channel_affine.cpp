#include "converter/passes/channel_affine.hpp"

#include <cmath>

#include "ir/layers/convolution.hpp"
#include "ir/layers/matrix.hpp"

namespace onnx2ir {
namespace {

using Operation = Eltwise::Operation;

bool is_finite(Value list) {
  if (!list) return true;
  const Tensor* tensor = list.constant();
  for (std::size_t index = 0; tensor != nullptr && index < tensor->size(); ++index) {
    if (!std::isfinite(tensor->double_at(index))) return false;
  }
  return tensor != nullptr;
}

bool varies_only_along(const Tensor& constant, const Shape& shape, std::size_t axis) {
  if (constant.rank() > shape.size() || !shape[axis].is_static()) return false;
  const std::size_t offset = shape.size() - constant.rank();
  for (std::size_t at = 0; at < constant.rank(); ++at) {
    const std::int64_t size = constant.shape()[at];
    if (size != 1 && (at + offset != axis || shape[axis] != size)) return false;
  }
  return true;
}

/// A constant list of `length` values. It is computed here because a long one would not fold by itself.
template <class Function>
Value mapped_list(Builder& b, const Tensor& source, std::int64_t length, const Function& function) {
  std::vector<double> values(static_cast<std::size_t>(length));
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = function(source.double_at(at % source.size()));
  return b.constant(Tensor::from_doubles(source.element(), {length}, values));
}

std::optional<ChannelAffine> eltwise_as_affine(Builder& b, const Layer& layer, Value x, std::size_t axis) {
  const bool constant_first = x != layer.input(0);
  const Tensor& constant = *layer.input(constant_first ? 0 : 1).constant();
  constexpr std::int64_t kMostChannels = 1 << 20;
  if (!varies_only_along(constant, x.shape(), axis)) return std::nullopt;
  const std::int64_t channels = x.shape()[axis].value();
  if (channels == 0 || channels > kMostChannels) return std::nullopt;
  const auto list = [&](const auto& function) { return mapped_list(b, constant, channels, function); };
  const auto same = [](double value) { return value; };
  switch (layer.as<Eltwise>()->operation) {
    case Operation::sum: return ChannelAffine{x, {}, list(same)};
    case Operation::mul: return ChannelAffine{x, list(same), {}};
    case Operation::div: return ChannelAffine{x, list([](double value) { return 1 / value; }), {}};
    default:
      if (constant_first) return ChannelAffine{x, list([](double) { return -1.0; }), list(same)};
      return ChannelAffine{x, {}, list(std::negate{})};
  }
}

/// Multiplies weights [G * A, B, kernel...] by `scale`, which runs along A within each group, or else along B.
Value scale_filters(Builder& b, Value weights, std::int64_t groups, Value scale, bool along_first_axis) {
  if (along_first_axis || groups == 1)
    return b.mul(weights, b.along_axis(scale, along_first_axis ? 0 : 1, weights.rank()));
  const std::int64_t inner = weights.dim(1).value();
  const Value by_group = b.reshape(weights, {groups, weights.dim(0).value() / groups, inner, -1});
  return b.reshape(b.mul(by_group, b.reshape(scale, {groups, 1, inner, 1})), weights.shape().to_ints());
}

Value scale_channels(Builder& b, const Op& op, Value weights, Value scale, bool of_output) {
  if (const auto* convolution = op.as<Convolution>()) {
    return scale_filters(b, weights, convolution->groups, scale, of_output);
  }
  if (const auto* deconvolution = op.as<Deconvolution>()) {
    return scale_filters(b, weights, deconvolution->groups, scale, !of_output);
  }
  return scale_filters(b, weights, 1, scale, op.as<MatMul>()->transpose_b == of_output);
}

}  // namespace

Value affine_input(const Layer& layer) {
  const auto* eltwise = layer.as<Eltwise>();
  Value x;
  if (layer.as<ScaleShift>() != nullptr) {
    x = layer.input(0);
  } else if (eltwise != nullptr && eltwise->is_arithmetic()) {
    if (layer.input(1).constant() != nullptr) x = layer.input(0);
    if (layer.input(0).constant() != nullptr) x = x || eltwise->operation == Operation::div ? Value() : layer.input(1);
  }
  const bool precise = x && (x.element() == ElementType::f32 || x.element() == ElementType::f64);
  return precise && x.type().shape ? x : Value();
}

std::optional<ChannelAffine> as_channel_affine(Builder& b, const Layer& layer, std::size_t axis) {
  const Value x = affine_input(layer);
  if (!x || axis >= x.rank()) return std::nullopt;
  std::optional<ChannelAffine> affine;
  if (layer.as<ScaleShift>() == nullptr) {
    affine = eltwise_as_affine(b, layer, x, axis);
  } else if (axis == 1) {
    affine = {x, layer.input(1), layer.input(2)};
  }
  return affine && is_finite(affine->scale) && is_finite(affine->shift) ? affine : std::nullopt;
}

ChannelAffine compose(Builder& b, const ChannelAffine& first, const ChannelAffine& second) {
  const auto combined = [&b](Operation operation, Value x, Value y) {
    if (x && y) return b.eltwise(operation, x, y);
    return x ? x : y;
  };
  const Value carried = first.shift ? combined(Operation::mul, first.shift, second.scale) : Value();
  return {first.x, combined(Operation::mul, first.scale, second.scale),
          combined(Operation::sum, carried, second.shift)};
}

std::optional<std::size_t> output_channel_axis(const Layer& layer) {
  if (layer.as<Convolution>() != nullptr || layer.as<Deconvolution>() != nullptr) return 1;
  if (layer.as<MatMul>() != nullptr && layer.input(1).rank() == 2) return layer.output().rank() - 1;
  return std::nullopt;
}

Value scale_output_channels(Builder& b, const Op& op, Value weights, Value scale) {
  return scale_channels(b, op, weights, scale, true);
}

Value scale_input_channels(Builder& b, const Op& op, Value weights, Value scale) {
  return scale_channels(b, op, weights, scale, false);
}

}  // namespace onnx2ir
