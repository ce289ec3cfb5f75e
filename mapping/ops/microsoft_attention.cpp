// ONNX Runtime's attention operators.

#include <array>

#include "ir/layers/attention.hpp"
#include "ir/layers/normalization.hpp"
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/quantization.hpp"

namespace onnx2ir::mapping {
namespace {

using enum Eltwise::Operation;

struct Projections {
  Value query;
  Value key;
  Value value;
};

/// Cuts the last axis into three, of these sizes.
Projections unpack(Builder& b, Value packed, const Ints& sizes) {
  require(sizes.size() == 3, "needs the sizes of query, key and value, but has {}", counted(sizes.size(), "size"));
  const Values parts = b.split(packed, -1, sizes);
  return {parts[0], parts[1], parts[2]};
}

Projections split_all_heads(Builder& b, const Projections& x, std::int64_t heads, std::int64_t shared_heads) {
  return {split_heads(b, x.query, heads), split_heads(b, x.key, shared_heads), split_heads(b, x.value, shared_heads)};
}

// Attention, QAttention and MultiHeadAttention

/// A padding mask holds flags per key or per query and key, or else the rows' ends. Their starts may follow, or
/// offsets that only the GPU kernels read.
Value unpadded_keys(Builder& b, Value padding, Value key) {
  require(padding.rank() >= 1 && padding.rank() <= 3, "a padding mask of shape {} is not supported", padding.shape());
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
};

/// Returns the result, and the keys and values with their past.
Values attend_in_context(Builder& b, const OnnxNode& node, const Projections& x, const Context& context) {
  const Value key = append_to_cache(b, context.past_key, x.key);
  const Value value = append_to_cache(b, context.past_value, x.value);
  const ElementType element = key.element();
  const float filter = node.number("mask_filter_value", -10000);
  Value mask = context.padding ? additive_mask(b, unpadded_keys(b, context.padding, key), element, filter) : Value();
  if (node.flag("unidirectional")) {
    const Value past_length = context.past_key ? b.dim(context.past_key, 2) : b.list({0});
    // ONNX Runtime lets the last query see every key, even where there are more keys than queries.
    const Value is_last = b.unsqueeze(b.equal(b.iota(b.dim(x.query, 2)), b.sub(b.dim(x.query, 2), 1)), {1});
    const Value visible = b.logical_or(causal_visibility(b, x.query, key, past_length), is_last);
    mask = add_masks(b, mask, additive_mask(b, visible, element));
  }
  const Value y = attend(b, x.query, key, value, add_masks(b, mask, context.bias), node.number("scale", 0));
  return {merge_heads(b, y), key, value};
}

/// `packed` holds query, key and value side by side, and `past` stacks keys on values.
Values self_attention(Builder& b, const OnnxNode& node, Value packed, Context context, Value past) {
  require(!node.flag("do_rotary"), "do_rotary is not supported");
  node.ignore("rotary_embedding_dim");
  require(!node.flag("past_present_share_buffer"), "past_present_share_buffer is not supported");
  const auto heads = node.required<std::int64_t>("num_heads");
  const Ints sizes = node.attribute("qkv_hidden_sizes", Ints(3, packed.dim(-1).value() / 3));
  if (past) {
    context.past_key = b.gather(past, b.scalar(ElementType::i64, 0));
    context.past_value = b.gather(past, b.scalar(ElementType::i64, 1));
  }
  const Values out = attend_in_context(b, node, split_all_heads(b, unpack(b, packed, sizes), heads, heads), context);
  return {out[0], node.has_output(1) ? b.concat({b.unsqueeze(out[1], {0}), b.unsqueeze(out[2], {0})}) : Value()};
}

Values attention(Builder& b, const OnnxNode& node) {
  Value packed = b.matmul(node.input(0), node.input(1));
  if (const Value bias = node.optional_input(2)) packed = b.add(packed, bias);
  return self_attention(b, node, packed, {node.optional_input(3), node.optional_input(5)}, node.optional_input(4));
}

Values quantized_attention(Builder& b, const OnnxNode& node) {
  const Value x = dequantize(b, node.input(0), {node.input(3), node.optional_input(6)}, -1);
  const Value weights = dequantize(b, node.input(1), {node.input(4), node.optional_input(7)}, -1);
  const Value packed = b.add(b.matmul(x, weights), node.input(2));
  return self_attention(b, node, packed, {node.optional_input(5)}, node.optional_input(8));
}

Values multi_head_attention(Builder& b, const OnnxNode& node) {
  require(node.optional_input(1) && node.optional_input(2), "packed queries, keys and values are not supported");
  const auto heads = node.required<std::int64_t>("num_heads");
  const Value bias = node.optional_input(3);
  // Keys and values that are split into heads already have their bias too.
  const auto prepare = [&](std::int64_t index) {
    Value x = node.input(static_cast<std::size_t>(index));
    if (index > 0 && x.rank() == 4) return x;
    if (!bias) return split_heads(b, x, heads);
    const Value start = b.mul(b.dim(node.input(0), -1), index);
    return split_heads(b, b.add(x, b.slice(bias, 0, start, b.add(start, b.dim(x, -1)))), heads);
  };
  const Context context{node.optional_input(4), node.optional_input(5), node.optional_input(6), node.optional_input(7)};
  return attend_in_context(b, node, {prepare(0), prepare(1), prepare(2)}, context);
}

// GroupQueryAttention

/// Where things stand in a cache that may be longer than what it holds. All are i64.
struct CacheLayout {
  /// [slots]: 0, 1, ...
  Value slots;
  /// [batch, 1]: the tokens that each row holds before this step, and after it.
  Value past_lengths;
  Value total_lengths;
  /// [batch, sequence]: the slots of the new tokens.
  Value positions;
};

CacheLayout read_cache_layout(Builder& b, const OnnxNode& node, Value query) {
  const Value past = node.optional_input(3);
  const Value longest = b.reshape(b.cast(node.input(6), ElementType::i64), {1});
  const Value totals = b.add(b.reshape(b.cast(node.input(5), ElementType::i64), {-1, 1}), 1);
  // A prompt is padded on the right, so a row's total may be less than the sequence.
  const Value pasts = b.max(b.sub(totals, b.dim(query, 2)), 0);
  return {b.iota(past ? b.max(longest, b.dim(past, 2)) : longest), pasts, totals,
          b.add(pasts, b.iota(b.dim(query, 2)))};
}

/// Each row of the result holds its past, then the new tokens, then zeros.
Value update_cache(Builder& b, const CacheLayout& layout, Value past, Value fresh) {
  const Value pool = b.pad(append_to_cache(b, past, fresh), {0, 0, 0, 0}, {0, 0, 1, 0});
  const Value first_fresh = past ? b.dim(past, 2) : b.list({0});
  const Value after_past = b.add(b.sub(layout.slots, layout.past_lengths), first_fresh);
  const Value zero_slot = b.sub(b.dim(pool, 2), 1);
  const Value sources = b.select(b.less(layout.slots, layout.past_lengths), layout.slots, b.min(after_past, zero_slot));
  const Value heads = b.reshape(b.iota(b.dim_product(pool, {0, 1})), b.concat({b.dims(pool, {0, 1}), b.list({1})}));
  return b.gather(b.flatten(pool, 3), b.add(b.mul(heads, b.dim(pool, 2)), b.unsqueeze(sources, {1})));
}

Value grouped_mask(Builder& b, const OnnxNode& node, const CacheLayout& layout, ElementType element) {
  require(node.flag("causal", true), "only causal attention is supported");
  const Value last_seen = b.unsqueeze(b.min(layout.positions, b.sub(layout.total_lengths, 1)), {1, 3});
  Value visible = b.eltwise(less_equal, layout.slots, last_seen);
  if (const std::int64_t window = node.integer("local_window_size", -1); window >= 0) {
    require(window > 0, "local_window_size is 0");
    visible = b.logical_and(visible, b.less(b.sub(last_seen, window), layout.slots));
  }
  const Value bias = node.optional_input(10);
  if (!bias) return additive_mask(b, visible, element);
  // The bias covers the tokens, not the cache's spare slots.
  return b.select(visible, b.gather(bias, b.min(layout.slots, b.sub(b.dim(bias, -1), 1)), -1), kMasked);
}

/// A sink is one more score in each softmax, whose share goes to no value.
Value weights_with_sink(Builder& b, Value scores, Value sink) {
  if (!sink) return b.emit(SoftMax{3}, {scores});
  const Value column = b.broadcast(b.along_axis(sink, 1, 4), b.concat({b.dims(scores, {0, 1, 2}), b.list({1})}));
  return b.slice(b.emit(SoftMax{3}, {b.concat({scores, column}, 3)}), 3, 0, -1);
}

Projections read_grouped_heads(Builder& b, const OnnxNode& node) {
  const auto heads = node.required<std::int64_t>("num_heads");
  const auto shared = node.required<std::int64_t>("kv_num_heads");
  require(heads > 0 && shared > 0, "the numbers of heads are {} and {}", heads, shared);
  const Value query = node.input(0);
  if (node.optional_input(1)) return split_all_heads(b, {query, node.input(1), node.input(2)}, heads, shared);
  const std::int64_t size = (query.dim(-1) / (Dim(shared) * 2 + heads)).value();
  return split_all_heads(b, unpack(b, query, {heads * size, shared * size, shared * size}), heads, shared);
}

void expect_plain_cache(const OnnxNode& node) {
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) node.choice<bool>(name, {{"NONE", false}});
  require(!node.flag("sliding_window_cache"), "sliding_window_cache is not supported");
  // These go with inputs and outputs that are refused.
  for (const std::string_view name :
       {"kv_cache_bit_width", "qk_output", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"}) {
    node.ignore(name);
  }
}

/// In a first prompt, ONNX Runtime reads only the first position, and counts on from it in every row.
Value positions_used(Builder& b, const OnnxNode& node, Value given, Value query) {
  const Value is_first_prompt = b.equal(b.reshape(b.cast(node.input(6), ElementType::i64), {1}), b.dim(query, 2));
  const Value counted = b.add(b.slice(b.reshape(given, Ints{-1}), 0, 0, 1), b.iota(b.dim(query, 2)));
  return b.select(is_first_prompt, counted, given);
}

Values group_query_attention(Builder& b, const OnnxNode& node) {
  expect_plain_cache(node);
  auto [query, key, value] = read_grouped_heads(b, node);
  const ElementType element = query.element();
  const CacheLayout layout = read_cache_layout(b, node, query);
  const Value given_positions = node.optional_input(9);
  const Rotation tables{node.optional_input(7), node.optional_input(8), node.flag("rotary_interleaved")};
  if (node.flag("do_rotary")) {
    const Value positions = given_positions ? positions_used(b, node, given_positions, query) : layout.positions;
    const Rotation rotation{b.gather(tables.cosines, positions), b.gather(tables.sines, positions), tables.interleaved};
    query = rotation.apply(b, query);
    key = rotation.apply(b, key);
  }
  const Value keys = update_cache(b, layout, node.optional_input(3), key);
  const Value values = update_cache(b, layout, node.optional_input(4), value);
  key = share_heads(b, keys, query);
  value = share_heads(b, values, query);

  const Value mask = grouped_mask(b, node, layout, element);
  const float scale = node.number("scale", 0);
  const float cap = node.number("softcap", 0);
  Value sink = node.optional_input(11);
  if (node.integer("smooth_softmax", 0) == 1 && !sink) sink = b.filled(element, 0, b.list({1}));
  if (cap <= 0 && !sink) return {merge_heads(b, attend(b, query, key, value, mask, scale)), keys, values};
  const Value scores = b.add(soft_cap(b, attention_scores(b, query, key, scale), cap), mask);
  return {merge_heads(b, b.matmul(weights_with_sink(b, scores, sink), value)), keys, values};
}

constexpr std::array kRows{
    Row{"com.microsoft.Attention", {1}, attention, "MatMul, Attention", "GEMM, SoftMax"},
    Row{"com.microsoft.GroupQueryAttention", {1}, group_query_attention, "Gather, Attention"},
    Row{"com.microsoft.MultiHeadAttention", {1}, multi_head_attention, "Attention", "GEMM, SoftMax"},
    Row{"com.microsoft.QAttention", {1}, quantized_attention, "Dequantize, MatMul, Attention"},
};

}  // namespace

std::span<const Row> microsoft_attention_rows() { return kRows; }

}  // namespace onnx2ir::mapping
