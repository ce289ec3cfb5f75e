// Mixtures of experts. Every expert sees every token, and the results of those that it was not sent to are dropped.
#include "ir/layers/normalization.hpp"
#include "ir/layers/selection.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/microsoft_fused.hpp"
#include "mapping/ops/quantization.hpp"

namespace onnx2ir::mapping {
namespace {

using Function = Activation::Function;

/// Weights [experts, outputs, inputs], and a bias [experts, outputs] or null.
struct Projection {
  Value weights;
  Value bias;

  /// From [1 or experts, tokens, inputs].
  Value apply(Builder& b, Value x) const {
    const Value y = b.matmul(x, weights, false, true);
    return bias ? b.add(y, b.unsqueeze(b.cast(bias, y.element()), {1})) : y;
  }
};

/// `linear` is the result of a third projection, or null.
Value activate(Builder& b, const OnnxNode& node, Value x, Value linear) {
  const float alpha = node.number("activation_alpha", 1);
  const float beta = node.number("activation_beta", 0);
  const float limit = node.number("swiglu_limit", std::numeric_limits<float>::infinity());
  const std::int64_t fusion = node.integer("swiglu_fusion", 0);
  require(!node.flag("swiglu_limit_after_activation"), "swiglu_limit_after_activation is not supported");
  if (node.text("activation_type", "") == "swiglu") {
    if (linear) return clamped_swiglu(b, x, linear, {alpha, beta, limit});
    // Without a third projection, the halves are interleaved unless they are said to follow each other.
    const std::int64_t half = x.dim(-1).value() / 2;
    const Value gate = fusion == 2 ? b.slice(x, -1, 0, half) : b.slice(x, -1, 0, 2 * half, 2);
    return clamped_swiglu(b, gate, fusion == 2 ? b.slice(x, -1, half, 2 * half) : b.slice(x, -1, 1, 2 * half, 2),
                          {alpha, beta, limit});
  }
  const auto layer =
      node.choice<std::optional<Activation>>("activation_type", {{"relu", Activation{Function::relu}},
                                                                 {"gelu", Activation{Function::gelu_tanh}},
                                                                 {"silu", Activation{Function::swish, 1}},
                                                                 {"identity", std::nullopt}});
  const Value y = layer ? b.emit(*layer, {x}) : x;
  return linear ? b.mul(y, linear) : y;
}

/// `shares` [tokens, experts] weigh the results, if they are not to follow from the scores.
Values mix(Builder& b, const OnnxNode& node, const std::array<Projection, 3>& layers, Value shares, bool normalizes) {
  require(!node.flag("use_sparse_mixer"), "use_sparse_mixer is not supported");
  const auto [x, scores] = node.inputs<2>();
  const Value chosen =
      b.emit_all(TopK{1}, {scores, b.scalar(ElementType::i64, static_cast<double>(node.integer("k", 1)))}).back();
  const Value matches = b.equal(b.unsqueeze(chosen, {2}), b.iota(b.dim(scores, 1)));
  const Value is_chosen = b.reduce(Reduce::Operation::logical_or, matches, {1}, false);
  shares = b.select(is_chosen, shares ? shares : b.emit(SoftMax{1}, {scores}), 0);
  if (normalizes) shares = b.div(shares, b.reduce(Reduce::Operation::sum, shares, {1}));

  const Value tokens = b.unsqueeze(b.flatten(x, x.rank() - 1), {0});
  const Value hidden =
      activate(b, node, layers[0].apply(b, tokens), layers[2].weights ? layers[2].apply(b, tokens) : Value());
  const auto by_expert = [&b](Value table) { return b.unsqueeze(b.swap_axes(table, 0, 1), {2}); };
  const Value results = b.select(by_expert(is_chosen), b.mul(layers[1].apply(b, hidden), by_expert(shares)), 0);
  return {b.reshape(b.reduce(Reduce::Operation::sum, results, {0}, false), b.shape_of(x))};
}

Values moe(Builder& b, const OnnxNode& node) {
  const auto at = [&node](std::size_t index) {
    return Projection{node.optional_input(index), node.optional_input(index + 1)};
  };
  return mix(b, node, {at(2), at(4), at(6)}, {}, node.flag("normalize_routing_weights"));
}

/// There is a scale for each row of weights, or for each block of a row.
Projection quantized_projection(Builder& b, const OnnxNode& node, std::size_t number) {
  const std::size_t first = 2 + 3 * number;
  const std::int64_t bits =
      node.integer(fmt::format("fc{}_expert_weight_bits", number + 1), node.integer("expert_weight_bits", 4));
  if (!node.optional_input(first)) return {};
  const ElementType element = unsigned_type(bits);
  const Value scales = node.input(first + 1);
  Ints grid = scales.shape().to_ints();
  grid.resize(3, 1);
  const Value levels = unpacked(b, node.constant_input(first, "weights"), element, grid);

  Value zero_points = b.scalar(element, (highest_value(element) + 1) / 2);
  if (node.optional_input(11 + number)) {
    const Ints rows = scales.shape().part(0, scales.rank() - 1).to_ints();
    const Value padded = unpacked(b, node.constant_input(11 + number, "zero points"), element, rows);
    zero_points = b.reshape(b.slice(padded, -1, 0, scales.dim(-1).value()), {grid[0], grid[1], grid[2], 1});
  }
  const Value steps = b.cast(b.reshape(scales, {grid[0], grid[1], grid[2], 1}), node.input(0).element());
  return {b.reshape(dequantize(b, levels, {steps, zero_points}, 0), {grid[0], grid[1], -1}),
          node.optional_input(first + 2)};
}

Values quantized_moe(Builder& b, const OnnxNode& node) {
  node.choice<bool>("quant_type", {{"int", true}});
  require(node.integer("weights_prepacked", 0) <= 0, "weights that are packed for a GPU are not supported");
  node.ignore("accuracy_level");
  node.ignore("block_size");  // The scales' shape tells.
  const Value shares = node.optional_input(14);
  const std::array layers{quantized_projection(b, node, 0), quantized_projection(b, node, 1),
                          quantized_projection(b, node, 2)};
  // The CPU kernel takes the softmax among the chosen alone, whatever the attribute says.
  return mix(b, node, layers, shares, node.flag("normalize_routing_weights") || !shares);
}

}  // namespace

std::span<const Row> experts_rows() {
  static constexpr std::array kRows{
      Row{"com.microsoft.MoE", {1}, moe, "TopK, MatMul, Reduce"},
      Row{"com.microsoft.QMoE", {1}, quantized_moe, "TopK, Dequantize, MatMul, Reduce"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
