#pragma once

#include <optional>

#include "ir/builder.hpp"

namespace onnx2ir {

/// x * scale + shift, where both are constant lists with one value per index of some axis.
/// A null `scale` stands for ones, and a null `shift` for zeros.
struct ChannelAffine {
  Value x;
  Value scale;
  Value shift;
};

/// The computed input of a ScaleShift, or of an Add, Sub, Mul or Div with a constant. Null for any other layer, and
/// for integers and narrow floats, whose rounding a fusion would change. This only looks, so it is cheap.
Value affine_input(const Layer& layer);

/// The layer as a ChannelAffine along `axis`; nothing if its constant varies along another axis, enlarges the input,
/// or is not finite.
std::optional<ChannelAffine> as_channel_affine(Builder& b, const Layer& layer, std::size_t axis);

/// `second` applied to the result of `first`.
ChannelAffine compose(Builder& b, const ChannelAffine& first, const ChannelAffine& second);

/// Which axis of a Convolution's, Deconvolution's or MatMul's output its weights' filters run along.
/// Nothing for other layers, and for a MatMul whose second input is no plain matrix.
std::optional<std::size_t> output_channel_axis(const Layer& layer);

/// The weights of such a layer with each output channel multiplied by its entry of `scale`.
Value scale_output_channels(Builder& b, const Op& op, Value weights, Value scale);

/// The same for each input channel.
Value scale_input_channels(Builder& b, const Op& op, Value weights, Value scale);

}  // namespace onnx2ir
