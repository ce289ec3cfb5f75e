// The layers of hybrid language models, which carry a state of fixed size from token to token.
#include "ir/layers/attention.hpp"
#include "ir/layers/convolution.hpp"
#include "mapping/bodies.hpp"
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Function = Activation::Function;

Values causal_conv_with_state(Builder& b, const OnnxNode& node) {
  const auto [given, weights] = node.inputs<2>();
  require(node.integer("ndim", 1) == 1 && given.rank() == 3, "only one spatial axis is supported");
  require(node.integer("state_window", 0) == 0, "state_window is not supported");
  const bool has_channels_last = node.flag("channels_last");
  const auto swapped = [&](Value x) { return has_channels_last ? b.swap_axes(x, 1, 2) : x; };
  const Value x = swapped(given);
  Convolution layer{Window::plain({weights.dim(2).value()}), weights.dim(0).value()};
  layer.window.dilations = {node.integer("dilation", 1)};
  layer.window.validate(x.shape());
  const std::int64_t history = layer.window.span(0) - 1;

  const Value past = node.optional_input(3);
  const Value samples = past ? b.concat({swapped(past), x}, 2) : b.pad(x, {0, 0, history}, {0, 0, 0});
  const Value present = swapped(b.slice(samples, 2, b.dim(x, 2), b.list({Builder::kToTheEnd})));
  const bool has_activation = node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  Values operands{samples, weights};
  if (const Value bias = node.optional_input(2)) operands.push_back(bias);
  if (x.dim(2) == 0) return {given, present};
  const Value y = b.emit(layer, operands);
  return {swapped(has_activation ? b.emit(Activation{Function::swish, 1}, {y}) : y), present};
}

/// All are f32 [batch, heads, tokens, size]. The decay and the rate may be null, or have a size of 1.
struct Tokens {
  Value query;
  Value key;
  Value value;
  Value decay;
  Value rate;
};

/// Returns the outputs [batch, heads, tokens, value size], the last state [batch, heads, key size, value size] and,
/// if asked, every state. There may be more queries than states, or fewer.
Values recur(Builder& b, const Tokens& given, Value state, float scale, bool gives_states) {
  const Value value = given.value;
  const Value key = share_heads(b, given.key, value);
  const Value query =
      given.query.dim(1).value() < value.dim(1).value() ? share_heads(b, given.query, value) : given.query;
  if (!state) state = b.filled(f32, 0, b.concat({b.dims(key, {0, 1, 3}), b.dim(value, 3)}));
  const Values captured{query, key, value, given.decay ? b.apply(Function::exp, given.decay) : Value(), given.rate};
  const auto step = [gives_states](Builder& body, Value index, const Values& states, const Values& all) {
    Values now = all;
    for (Value& x : now) x = x ? body.gather(x, body.unsqueeze(index, {0}), 2) : x;
    const Tokens token{now[0], now[1], now[2], now[3], now[4]};
    const Value kept = token.decay ? body.mul(states[0], body.swap_axes(token.decay, 2, 3)) : states[0];
    const Value update =
        token.rate ? body.mul(token.rate, body.sub(token.value, body.matmul(token.key, kept))) : token.value;
    const Value next = body.add(kept, body.mul(body.swap_axes(token.key, 2, 3), update));
    LoopStep result{{next}, {body.squeeze(body.matmul(token.query, share_heads(body, next, token.query)), {2})}};
    if (gives_states) result.scans.push_back(next);
    return result;
  };
  const Values results = emit_loop(b, {as_scalar(b, b.dim(value, 2)), {}, {state}, captured}, step);
  const Value y = b.reshape(results[1], b.concat({b.dims(query, {2, 0, 1}), b.dim(value, 3)}));
  const float factor = scale != 0 ? scale : Attention::usual_scale(key.dim(3).value());
  return {b.mul(b.permute(y, {1, 2, 0, 3}), factor), results[0],
          gives_states ? b.swap_axes(results[2], 0, 1) : Value()};
}

/// The inputs at these two places that the update rule needs.
std::pair<Value, Value> read_gates(const OnnxNode& node, std::size_t decay, std::size_t rate) {
  node.ignore("chunk_size");
  const auto [decays, has_rate] = node.choice<std::pair<bool, bool>>(
      "update_rule",
      {{"gated_delta", {true, true}}, {"gated", {true, false}}, {"delta", {false, true}}, {"linear", {false, false}}});
  return {decays ? node.input(decay) : Value(), has_rate ? node.input(rate) : Value()};
}

Values linear_attention(Builder& b, const OnnxNode& node) {
  require(node.integer("state_window", 0) == 0, "state_window is not supported");
  const auto key_heads = node.required<std::int64_t>("kv_num_heads");
  const std::int64_t state_heads = std::max(node.integer("v_num_heads", 0), key_heads);
  const auto heads = [&b](Value x, std::int64_t count) {
    return x ? split_heads(b, b.cast(x, f32), x.dim(2) == 1 ? 1 : count) : x;
  };
  const auto [decay, rate] = read_gates(node, 4, 5);
  const Tokens tokens{heads(node.input(0), node.required<std::int64_t>("q_num_heads")), heads(node.input(1), key_heads),
                      heads(node.input(2), state_heads), heads(decay, state_heads), heads(rate, state_heads)};
  const Value past = node.optional_input(3);
  const Values results = recur(b, tokens, past ? b.cast(past, f32) : past, node.number("scale", 0), node.has_output(2));
  const ElementType state_type = (past ? past : node.input(0)).element();
  return {b.cast(merge_heads(b, results[0]), node.input(0).element()), b.cast(results[1], state_type),
          results[2] ? b.cast(results[2], state_type) : Value()};
}

Value decay_from_gate(Builder& b, Value gate, Value bias, Value scale) {
  return b.mul(b.apply(Function::softplus, b.add(b.cast(gate, f32), bias)), scale);
}

Values linear_attention_gate(Builder& b, const OnnxNode& node) {
  const auto [gate, bias, scale] = node.inputs<3>();
  const Value rate = node.optional_input(3);
  return {b.cast(decay_from_gate(b, gate, bias, scale), gate.element()),
          rate ? b.apply(Function::sigmoid, rate) : rate};
}

/// The same recurrence on [batch, tokens, heads, size], with the gates built in and the state transposed.
Values gated_delta_net(Builder& b, const OnnxNode& node) {
  require(node.input(0).rank() == 4 && node.optional_input(1),
          "packed tokens and packed projections are not supported");
  require(node.integer("state_update_capacity", 0) == 0, "state_update_capacity is not supported");
  node.ignore("gate_lower_bound");
  const auto heads = [&b](Value x) {
    return x ? b.swap_axes(b.cast(x.rank() == 3 ? b.unsqueeze(x, {3}) : x, f32), 1, 2) : x;
  };
  const auto normalized = [&](Value x) {
    constexpr double kEpsilon = 1e-12;
    return node.flag("qk_l2_norm")
               ? b.div(x, b.sqrt(b.add(b.reduce(Reduce::Operation::sum, b.mul(x, x), {3}), kEpsilon)))
               : x;
  };
  auto [decay, rate] = read_gates(node, 4, 5);
  if (node.choice<bool>("gate_activation", {{"none", false}, {"softplus", true}, {"qwen", true}})) {
    require(decay && decay.rank() == 3, "the gate needs one decay for each head");
    decay = decay_from_gate(b, decay, b.cast(node.input(8), f32),
                            b.mul(b.apply(Function::exp, b.cast(node.input(7), f32)), -1));
  }
  if (node.choice<bool>("beta_activation", {{"none", false}, {"sigmoid", true}}))
    rate = b.apply(Function::sigmoid, rate);
  const Tokens tokens{normalized(heads(node.input(0))), normalized(heads(node.input(1))), heads(node.input(2)),
                      heads(decay), heads(rate)};
  const Value past = node.optional_input(6);
  const Values results = recur(b, tokens, past ? b.swap_axes(past, 2, 3) : past, node.number("scale", 0), false);
  return {b.cast(b.swap_axes(results[0], 1, 2), node.input(0).element()), b.swap_axes(results[1], 2, 3)};
}

}  // namespace

std::span<const Row> linear_attention_rows() {
  static constexpr std::array kRows{
      Row{"CausalConvWithState", {27}, causal_conv_with_state, "Concat, Convolution, Slice"},
      Row{"LinearAttention", {27}, linear_attention, "Loop, MatMul"},
      Row{"com.microsoft.CausalConvWithState", {1}, causal_conv_with_state, "Concat, Convolution, Slice"},
      Row{"com.microsoft.GatedDeltaNet", {1}, gated_delta_net, "Loop, MatMul"},
      Row{"com.microsoft.LinearAttention", {1}, linear_attention, "Loop, MatMul"},
      Row{"com.microsoft.LinearAttentionGate", {1}, linear_attention_gate, "Activation, Eltwise"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
