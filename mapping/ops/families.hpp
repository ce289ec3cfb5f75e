#pragma once

#include <span>

#include "mapping/table.hpp"

namespace onnx2ir::mapping {

// Each file in this folder holds one family of operators, and ends with its rows of the table.
std::span<const Row> activation_rows();
std::span<const Row> arithmetic_rows();
std::span<const Row> attention_rows();
std::span<const Row> bit_cast_rows();
std::span<const Row> onnx_ml_rows();
std::span<const Row> constant_rows();
std::span<const Row> control_rows();
std::span<const Row> convolution_rows();
std::span<const Row> deformable_rows();
std::span<const Row> einsum_rows();
std::span<const Row> experimental_rows();
std::span<const Row> indexing_rows();
std::span<const Row> layer_normalization_rows();
std::span<const Row> positions_rows();
std::span<const Row> linear_attention_rows();
std::span<const Row> packing_rows();
std::span<const Row> experts_rows();
std::span<const Row> group_query_attention_rows();
std::span<const Row> svm_rows();
std::span<const Row> encoders_rows();
std::span<const Row> optimizers_rows();
std::span<const Row> matrix_rows();
std::span<const Row> microsoft_attention_rows();
std::span<const Row> microsoft_fused_rows();
std::span<const Row> normalization_rows();
std::span<const Row> openvino_rows();
std::span<const Row> pooling_rows();
std::span<const Row> quantization_rows();
std::span<const Row> quantized_operator_rows();
std::span<const Row> random_rows();
std::span<const Row> recurrent_rows();
std::span<const Row> reduction_rows();
std::span<const Row> reshaping_rows();
std::span<const Row> resize_rows();
std::span<const Row> sampling_rows();
std::span<const Row> selection_rows();
std::span<const Row> sequence_rows();
std::span<const Row> signal_rows();
std::span<const Row> slicing_rows();

}  // namespace onnx2ir::mapping
