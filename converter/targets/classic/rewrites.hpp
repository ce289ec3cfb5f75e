#pragma once

#include "ir/builder.hpp"

/// The rewrites that prepare a graph for translation. Each is a Rewrite, and gives ordinary layers.
/// Whatever computes new constants is done here, so that `--fp16` can judge them.
namespace onnx2ir::classic {

/// Classic layers keep their weights inside, so nothing that is constant may stay a layer.
Values fold_whatever_is_constant(Builder& b, const Layer& layer);
/// x - c as x + (-c), and x / c as x * (1 / c).
Values invert_constant_operand(Builder& b, const Layer& layer);
/// Functions that have no classic layer, by their definitions.
Values expand_activation(Builder& b, const Layer& layer);
Values expand_variable_scale_shift(Builder& b, const Layer& layer);
/// A Loop that always takes the same number of steps.
Values counted_loop_as_tensor_iterator(Builder& b, const Layer& layer);
Values resample_by_axis(Builder& b, const Layer& layer);
/// GatherElements, GatherND, and scatters to constant places, as a Gather on the flattened tensor.
Values index_along_one_axis(Builder& b, const Layer& layer);
/// Adds the sums so far to themselves at twice the distance each time.
Values cumulative_sum_by_doubling(Builder& b, const Layer& layer);

/// Whether a quotient is soon made whole, where the last bit that a reciprocal loses would show: floor(41 / 41).
bool is_rounded(Value quotient);

/// Whether every input and output has a known type and shape, and some elements.
bool has_static_types(const Layer& layer);

Values static_sequence_as_tensor_iterator(Builder& b, const Layer& layer);

}  // namespace onnx2ir::classic
