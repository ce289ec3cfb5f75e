#include <algorithm>
#include <cstring>
#include <map>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"

namespace onnx2ir::passes {
namespace {

constexpr std::size_t kWidth = 4;
constexpr std::size_t kBandSize = 4U << 20U;

bool is_large_matrix(Value value) {
  const Tensor* tensor = value.constant();
  return tensor != nullptr && tensor->rank() == 2 && tensor->size() > kSmallConstant &&
         bit_width(tensor->element()) == 8 * kWidth && tensor->storage()->pending_steps() == 0;
}

/// Compares a band of the table's rows at a time. The first is one row, since other weights differ at once.
bool is_transposition(const Tensor& matrix, const Tensor& table) {
  const auto rows = static_cast<std::size_t>(table.shape()[0]);
  const auto columns = static_cast<std::size_t>(table.shape()[1]);
  const std::size_t band_rows = std::max<std::size_t>(kBandSize / (columns * kWidth), 1);
  for (std::size_t first = 0, count = 1; first < rows; first += count, count = std::min(band_rows, rows - first)) {
    const auto band = table.storage()->window(first * columns * kWidth, count * columns * kWidth);
    const std::byte* const theirs = band->data();
    for (std::size_t column = 0; column < columns; ++column) {
      const auto run = matrix.storage()->window((column * rows + first) * kWidth, count * kWidth);
      const std::byte* const ours = run->data();
      for (std::size_t row = 0; row < count; ++row) {
        if (std::memcmp(ours + row * kWidth, theirs + (row * columns + column) * kWidth, kWidth) != 0) return false;
      }
    }
  }
  return true;
}

/// What a table is made of, if it is a transposition; else the table.
Value stored(Value table) {
  const auto* permute = table.made_by<Permute>();
  return permute != nullptr && permute->order == Ints{1, 0} ? table.producer().input(0) : table;
}

bool are_tied(Value copy, Value table) {
  if (stored(table) != table) return stored(table) == copy;
  return table != copy && table.element() == copy.element() && is_transposition(*copy.constant(), *table.constant());
}

}  // namespace

/// PyTorch's tracer stores a language model's embedding table a second time, transposed, for the last MatMul. ONNX
/// Runtime GenAI's builder stores only that copy, and transposes it back, which is folded once nothing else reads it.
std::size_t share_tied_weights(Graph& graph) {
  std::map<Ints, Value> first_table_of_shape;
  std::size_t shared = 0;
  for (Layer& layer : graph) {
    if (layer.is<Gather>() && is_large_matrix(stored(layer.input(0)))) {
      first_table_of_shape.try_emplace(layer.input(0).shape().to_ints(), layer.input(0));
    }
    const auto* matmul = layer.as<MatMul>();
    if (matmul == nullptr || !is_large_matrix(layer.input(1))) continue;
    const Value copy = layer.input(1);
    const auto table = first_table_of_shape.find({copy.dim(1).value(), copy.dim(0).value()});
    if (table == first_table_of_shape.end() || !are_tied(copy, table->second)) continue;
    Graph::set_op(layer, MatMul{matmul->transpose_a, !matmul->transpose_b});
    Graph::set_input(layer, 1, table->second);
    graph.erase_if_dead(copy.producer());
    ++shared;
  }
  return shared;
}

}  // namespace onnx2ir::passes
