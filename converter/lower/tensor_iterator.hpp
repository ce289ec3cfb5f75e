#pragma once

#include "ir/builder.hpp"

namespace onnx2ir {

/// Rewrites a RecurrentSequence as one TensorIterator per direction. Each body is Reshape, RecurrentCell, Reshape,
/// which engines know as a sequence, and holds the weights if they are constant.
Values sequence_as_tensor_iterator(Builder& b, const Layer& layer);

}  // namespace onnx2ir
