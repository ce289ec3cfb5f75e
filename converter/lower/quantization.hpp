#pragma once

#include "ir/builder.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

// Both replace every Quantize and Dequantize layer, and the products of levels in double precision.

/// Weights keep their levels. Where OpenVINO can run layers in integers, activations go through FakeQuantize;
/// elsewhere they are rounded by arithmetic, which is exact.
void lower_quantization_to_v11(Graph& graph, Diagnostics& diagnostics);

/// By arithmetic alone. Weights become floats if `folder` folds them.
void spell_out_quantization(Graph& graph, Folder& folder);

}  // namespace onnx2ir
