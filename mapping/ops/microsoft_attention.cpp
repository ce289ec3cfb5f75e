// ONNX Runtime's Attention, QAttention and MultiHeadAttention.

#include <array>

#include <cmath>
#include "ir/layers/attention.hpp"
#include "ir/layers/normalization.hpp"
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/quantization.hpp"

namespace onnx2ir::mapping {
namespace {

using enum Eltwise::Operation;

/// A padding mask holds flags per key or per query and key, or else the rows' ends. Their starts may follow, or
/// offsets that only the GPU kernels read.
Value unpadded_keys(Builder& b, Value padding, Value query, Value key) {
  if (padding.rank() == 4) {
    // Megatron's mask has room for the longest text.
    const Value rows = b.slice(padding, 2, b.sub(b.dim(key, 2), b.dim(query, 2)), b.dim(key, 2));
    return b.less(0, b.slice(rows, 3, b.list({0}), b.dim(key, 2)));
  }
  require(padding.rank() >= 1 && padding.rank() < 4, "a padding mask of shape {} is not supported", padding.shape());
  if (padding.rank() > 1) return b.unsqueeze(b.less(0, padding), padding.rank() == 2 ? Ints{1, 2} : Ints{1});
  const Value places = b.iota(b.dim(key, 2));
  const Value bounds = b.cast(padding, ElementType::i64);
  if (bounds.dim(0) == key.dim(0)) return b.less(places, b.along_axis(bounds, 0, 4));
  const auto has_length = [&](const Dim& length) { return bounds.dim(0).may_equal(length); };
  require(has_length(key.dim(0)) || has_length(key.dim(0) * 2) || has_length(key.dim(0) * 3 + 2),
          "a padding mask of shape {} is not supported", padding.shape());
  const Value batch = b.dim(key, 0);
  const Value with_starts = b.concat({bounds, b.filled(ElementType::i64, 0, batch)});
  const Value ends = b.along_axis(b.slice(with_starts, 0, b.list({0}), batch), 0, 4);
  const Value has_starts = b.equal(b.dim(bounds, 0), b.mul(batch, 2));
  const Value starts = b.along_axis(b.select(has_starts, b.slice(with_starts, 0, batch, b.mul(batch, 2)), 0), 0, 4);
  return b.logical_and(b.less(places, ends), b.eltwise(less_equal, starts, places));
}

/// Any of these may be null.
struct Context {
  Value padding;
  Value bias;
  Value past_key;
  Value past_value;
  /// How much of the past counts, where it is a buffer that the present shares.
  Value past_length;
};

/// The part of a buffer that counts, or all of a past that is none.
Value past_in_use(Builder& b, Value past, const Context& context) {
  return past && context.past_length ? b.slice(past, 2, b.list({0}), context.past_length) : past;
}

Value with_rest_of_buffer(Builder& b, Value present, Value past, const Context& context) {
  if (!past || !context.past_length) return present;
  return b.concat({present, b.slice(past, 2, b.dim(present, 2), b.list({Builder::kToTheEnd}))}, 2);
}

/// Returns the result, the keys and values with their past, and the scores.
Values attend_in_context(Builder& b, const OnnxNode& node, const Projections& x, const Context& context) {
  const Value key = append_to_cache(b, past_in_use(b, context.past_key, context), x.key);
  const Value value = append_to_cache(b, past_in_use(b, context.past_value, context), x.value);
  const ElementType element = key.element();
  const float filter = node.number("mask_filter_value", -10000);
  Value mask =
      context.padding ? additive_mask(b, unpadded_keys(b, context.padding, x.query, key), element, filter) : Value();
  if (node.flag("unidirectional")) {
    const Value past_length = context.past_key ? b.dim(past_in_use(b, context.past_key, context), 2) : b.list({0});
    // ONNX Runtime lets the last query see every key, even where there are more keys than queries.
    const Value is_last = b.unsqueeze(b.equal(b.iota(b.dim(x.query, 2)), b.sub(b.dim(x.query, 2), 1)), {1});
    const Value visible = b.logical_or(causal_visibility(b, x.query, key, past_length), is_last);
    mask = add_masks(b, mask, additive_mask(b, visible, element));
  }
  mask = add_masks(b, mask, context.bias);
  const float scale = node.number("scale", 0);
  return {merge_heads(b, attend(b, x.query, key, value, mask, scale)),
          with_rest_of_buffer(b, key, context.past_key, context),
          with_rest_of_buffer(b, value, context.past_value, context),
          node.has_output(3) ? add_masks(b, attention_scores(b, x.query, key, scale), mask) : Value()};
}

Value as_count(Builder& b, Value number) { return number ? b.reshape(b.cast(number, ElementType::i64), {1}) : number; }

/// GPT-NeoX's rotation, whose slowest pair of features turns 10,000 times slower than its fastest.
void rotate_from(Builder& b, const OnnxNode& node, Value first_position, Projections& x) {
  const std::int64_t width = node.integer("rotary_embedding_dim", 0);
  std::vector<float> speeds((width > 0 ? std::min(width, x.key.dim(3).value()) : x.key.dim(3).value()) / 2);
  for (std::size_t pair = 0; pair < speeds.size(); ++pair) {
    speeds[pair] = std::pow(1e4F, -static_cast<float>(pair) / static_cast<float>(speeds.size()));
  }
  const Value positions = b.cast(b.add(b.iota(b.dim(x.key, 2)), first_position), ElementType::f32);
  const Value angles = b.mul(b.unsqueeze(positions, {0, 2}), b.floats(speeds));
  const Rotation rotation{b.cast(b.apply(Activation::Function::cos, angles), x.key.element()),
                          b.cast(b.apply(Activation::Function::sin, angles), x.key.element())};
  x.query = rotation.apply(b, x.query);
  x.key = rotation.apply(b, x.key);
}

/// `packed` holds query, key and value side by side, and `past` stacks keys on values.
Values self_attention(Builder& b, const OnnxNode& node, Value packed, Context context, Value past) {
  node.ignore("rotary_embedding_dim");
  require(node.flag("past_present_share_buffer") == static_cast<bool>(context.past_length),
          "a shared buffer needs past_sequence_length");
  const auto heads = node.required<std::int64_t>("num_heads");
  const Ints sizes = node.attribute("qkv_hidden_sizes", Ints(3, packed.dim(-1).value() / 3));
  if (past) {
    context.past_key = b.gather(past, b.scalar(ElementType::i64, 0));
    context.past_value = b.gather(past, b.scalar(ElementType::i64, 1));
  }
  Projections x = split_all_heads(b, unpack(b, packed, sizes), heads, heads);
  if (node.flag("do_rotary"))
    rotate_from(b, node, past ? b.dim(past_in_use(b, context.past_key, context), 2) : b.list({0}), x);
  const Values out = attend_in_context(b, node, x, context);
  return {out[0], node.has_output(1) ? b.concat({b.unsqueeze(out[1], {0}), b.unsqueeze(out[2], {0})}) : Value()};
}

Values packed_attention(Builder& b, const OnnxNode& node) {
  Value packed = b.matmul(node.input(0), node.input(1));
  if (const Value bias = node.optional_input(2)) packed = b.add(packed, bias);
  const Context context{node.optional_input(3), node.optional_input(5), {}, {}, as_count(b, node.optional_input(6))};
  return self_attention(b, node, packed, context, node.optional_input(4));
}

Values quantized_attention(Builder& b, const OnnxNode& node) {
  const Value x = dequantize(b, node.input(0), {node.input(3), node.optional_input(6)}, -1);
  const Value weights = dequantize(b, node.input(1), {node.input(4), node.optional_input(7)}, -1);
  const Value packed = b.add(b.matmul(x, weights), node.input(2));
  return self_attention(b, node, packed, {node.optional_input(5)}, node.optional_input(8));
}

/// The query, key or value. The last two, or all three, may be packed as [batch, sequence, heads, 2 or 3, head size].
Value projection_input(Builder& b, const OnnxNode& node, std::int64_t index) {
  const std::int64_t holder = std::min<std::int64_t>(index, node.input(0).rank() == 5 ? 0 : 1);
  const Value packed = node.input(holder);
  if (packed.rank() != 5) return node.input(index);
  return merge_heads(
      b, b.swap_axes(b.gather(packed, b.scalar(ElementType::i64, static_cast<double>(index - holder)), 3), 1, 2));
}

Values multi_head_attention(Builder& b, const OnnxNode& node) {
  const auto heads = node.required<std::int64_t>("num_heads");
  const Value bias = node.optional_input(3);
  // Keys and values that are split into heads already have their bias too.
  const auto prepare = [&](std::int64_t index) {
    Value x = projection_input(b, node, index);
    if (index > 0 && x.rank() == 4) return x;
    if (!bias) return split_heads(b, x, heads);
    const Value start = b.mul(b.dim(projection_input(b, node, 0), -1), index);
    return split_heads(b, b.add(x, b.slice(bias, 0, start, b.add(start, b.dim(x, -1)))), heads);
  };
  const Context context{node.optional_input(4), node.optional_input(5), node.optional_input(6), node.optional_input(7),
                        as_count(b, node.optional_input(8))};
  return attend_in_context(b, node, {prepare(0), prepare(1), prepare(2)}, context);
}

}  // namespace

std::span<const Row> microsoft_attention_rows() {
  static constexpr std::array kRows{
      Row{"com.microsoft.Attention", {1}, packed_attention, "MatMul, Attention", "GEMM, SoftMax"},
      Row{"com.microsoft.MultiHeadAttention", {1}, multi_head_attention, "Attention", "GEMM, SoftMax"},
      Row{"com.microsoft.QAttention", {1}, quantized_attention, "Dequantize, MatMul, Attention"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
