#include <array>

#include "mapping/ops/families.hpp"
#include "mapping/ops/window.hpp"

namespace onnx2ir::mapping {
namespace {

Pooling read_pooling(const OnnxNode& node, Pooling::Method method) {
  const Shape& input = node.input(0).shape();
  const Window window = read_window(node, input, node.required<Ints>("kernel_shape"));
  // SAME padding leaves no partial window to round up to.
  const bool round_up = node.flag("ceil_mode") && window.auto_pad == Window::AutoPad::none;
  return {method, window.resolved(input), round_up};
}

Values average_pool(Builder& b, const OnnxNode& node) {
  Pooling layer = read_pooling(node, Pooling::Method::average);
  layer.exclude_pad = !node.flag("count_include_pad");
  return {b.emit(layer, {node.input(0)})};
}

Values max_pool(Builder& b, const OnnxNode& node) {
  Pooling layer = read_pooling(node, Pooling::Method::max);
  layer.with_indices = node.has_output(1);
  require(!node.flag("storage_order") || !layer.with_indices, "column-major indices are not supported");
  return b.emit_all(layer, {node.input(0)});
}

template <Reduce::Operation Operation>
Values global_pool(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  require(x.rank() >= 2, "the input's shape {} has no channel axis", x.shape());
  return {b.reduce(Operation, x, index_range(2, x.rank()))};
}

constexpr std::array kRows{
    Row{"AveragePool", {1}, average_pool, "Pooling"},
    Row{"MaxPool", {1}, max_pool, "Pooling"},
    Row{"GlobalAveragePool", {1}, global_pool<Reduce::Operation::mean>, "Reduce", "Pooling"},
    Row{"GlobalMaxPool", {1}, global_pool<Reduce::Operation::max>, "Reduce", "Pooling"},
};

}  // namespace

std::span<const Row> pooling_rows() { return kRows; }

}  // namespace onnx2ir::mapping
