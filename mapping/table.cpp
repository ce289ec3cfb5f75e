#include "mapping/table.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

// clang-format off
constexpr std::array kFamilies{
    activation_rows,
    arithmetic_rows,
    attention_rows,
    bit_cast_rows,
    onnx_ml_rows,
    constant_rows,
    control_rows,
    convolution_rows,
    deformable_rows,
    einsum_rows,
    experimental_rows,
    indexing_rows,
    layer_normalization_rows,
    positions_rows,
    linear_attention_rows,
    packing_rows,
    experts_rows,
    group_query_attention_rows,
    svm_rows,
    encoders_rows,
    optimizers_rows,
    matrix_rows,
    microsoft_attention_rows,
    microsoft_fused_rows,
    normalization_rows,
    openvino_rows,
    pooling_rows,
    quantization_rows,
    quantized_operator_rows,
    random_rows,
    recurrent_rows,
    reduction_rows,
    reshaping_rows,
    resize_rows,
    sampling_rows,
    selection_rows,
    sequence_rows,
    signal_rows,
    slicing_rows,
};
// clang-format on

std::vector<Row> sorted_rows() {
  std::vector<Row> rows;
  for (const auto family : kFamilies) rows.insert(rows.end(), family().begin(), family().end());
  std::ranges::sort(rows, {}, [](const Row& row) { return std::tie(row.op, row.opsets.first); });
  return rows;
}

}  // namespace

const std::vector<Row>& table() {
  static const std::vector<Row> rows = sorted_rows();
  return rows;
}

const Row* find_row(std::string_view op, std::int64_t opset) {
  for (const Row& row : std::ranges::equal_range(table(), op, {}, &Row::op)) {
    if (opset >= row.opsets.first && opset <= row.opsets.last) return &row;
  }
  return nullptr;
}

std::string operator_name(const frontend::Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type;
}

bool has_known_opset(const frontend::Node& node) {
  if (node.domain.empty()) return node.opset <= kNewestOpset;
  return node.opset <= (node.domain == "ai.onnx.ml" ? 5 : 1) || find_row(operator_name(node), node.opset) == nullptr;
}

}  // namespace onnx2ir::mapping
