#pragma once

#include "ir/builder.hpp"

// The rewrites that do not depend on the file format.
namespace onnx2ir {

/// An Attention layer as two MatMuls and a SoftMax.
Values expand_attention(Builder& b, const Layer& layer);

/// A RecurrentSequence as one TensorIterator per direction. Each body is Reshape, RecurrentCell, Reshape, which engines
/// know as a sequence, and holds the weights if they are constant.
Values sequence_as_tensor_iterator(Builder& b, const Layer& layer);

// Together these replace every Quantize and Dequantize layer, and the products of levels in double precision.
Values narrow_integer_product(Builder& b, const Layer& layer);
Values shield_constant_activations(Builder& b, const Layer& layer);
Values shield_unusual_grids(Builder& b, const Layer& layer);
Values as_fake_quantize(Builder& b, const Layer& layer);
/// Rounds by arithmetic, which is exact. Weights keep their levels.
Values quantization_on_levels(Builder& b, const Layer& layer);
/// The same, but weights become floats.
Values quantization_on_floats(Builder& b, const Layer& layer);

struct QuantizationSurvey {
  bool is_quantized = false;
  /// Whether OpenVINO can run some layer in integers, given FakeQuantize layers.
  bool runs_in_integers = false;
  /// The first such layer whose sums may overflow.
  const Layer* first_saturating = nullptr;
};

QuantizationSurvey survey_quantization(const Graph& graph);

}  // namespace onnx2ir
