// ONNX Runtime's GroupQueryAttention, which keeps each row of its cache without gaps.
#include "ir/layers/attention.hpp"
#include "ir/layers/normalization.hpp"
#include "mapping/apply.hpp"
#include "mapping/import.hpp"
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum Eltwise::Operation;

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
  const Value fresh =
      node.optional_input(16) ? b.reshape(b.cast(node.input(16), ElementType::i64), {-1, 1}) : b.dim(query, 2);
  const Value pasts = b.max(b.sub(totals, fresh), 0);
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
  const Value last = b.sub(layout.total_lengths, 1);
  const Value last_seen = b.unsqueeze(node.flag("causal", true) ? b.min(layout.positions, last) : last, {1, 3});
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
  node.ignore("kv_cache_bit_width");
}

/// Each head is normalised before it is rotated, if there are weights for that.
Value normalized(Builder& b, const OnnxNode& node, Value heads, Value weights, std::string_view own_epsilon) {
  const float epsilon = node.number(own_epsilon, node.number("qk_norm_epsilon", 1e-6F));
  return weights ? apply_operator(b, "RMSNormalization", {heads, weights}, {{"epsilon", epsilon}}).front() : heads;
}

/// In a first prompt, ONNX Runtime reads only the first position, and counts on from it in every row.
Value positions_used(Builder& b, const OnnxNode& node, Value given, Value query) {
  const Value is_first_prompt = b.equal(b.reshape(b.cast(node.input(6), ElementType::i64), {1}), b.dim(query, 2));
  const Value counted = b.add(b.slice(b.reshape(given, Ints{-1}), 0, 0, 1), b.iota(b.dim(query, 2)));
  return b.select(is_first_prompt, counted, given);
}

/// The keys and the values that the queries meet, which are also the new cache, and the mask for them.
struct GroupedContext {
  Value keys;
  Value values;
  Value mask;
  /// A list of one: how many of the keys stand for tokens.
  Value length;
};

void rotate(Builder& b, const OnnxNode& node, Value positions, Projections& heads) {
  const Rotation tables{node.optional_input(7), node.optional_input(8), node.flag("rotary_interleaved")};
  if (!node.flag("do_rotary")) return;
  const Rotation rotation{b.gather(tables.cosines, positions), b.gather(tables.sines, positions), tables.interleaved};
  heads.query = rotation.apply(b, heads.query);
  heads.key = rotation.apply(b, heads.key);
}

GroupedContext gapless_context(Builder& b, const OnnxNode& node, Projections& heads) {
  const CacheLayout layout = read_cache_layout(b, node, heads.query);
  const Value given = node.optional_input(9);
  rotate(b, node, given && node.flag("do_rotary") ? positions_used(b, node, given, heads.query) : layout.positions,
         heads);
  return {update_cache(b, layout, node.optional_input(3), heads.key),
          update_cache(b, layout, node.optional_input(4), heads.value),
          grouped_mask(b, node, layout, heads.query.element()),
          b.reshape(b.cast(node.input(6), ElementType::i64), {1})};
}

GroupedContext appended_context(Builder& b, const OnnxNode& node, Projections& heads) {
  require(node.flag("causal", true), "attention that is not causal cannot keep its cache as state");
  rotate(b, node, node.input(9), heads);
  const Value visible =
      decoder_visibility(b, node.input(5), b.dim(heads.query, 2), node.integer("local_window_size", -1));
  const Value mask = additive_mask(b, visible, heads.query.element(), lowest_value(ElementType::f16));
  return {append_to_cache(b, node.input(3), heads.key), append_to_cache(b, node.input(4), heads.value),
          add_masks(b, mask, node.optional_input(10)), b.dim(node.input(5), 1)};
}

Values group_query_attention(Builder& b, const OnnxNode& node) {
  expect_plain_cache(node);
  Projections heads = read_grouped_heads(b, node);
  heads.query = normalized(b, node, heads.query, node.optional_input(14), "q_norm_epsilon");
  heads.key = normalized(b, node, heads.key, node.optional_input(15), "k_norm_epsilon");
  const auto [keys, values, mask, length] =
      node.flag(kAppendsToCache) ? appended_context(b, node, heads) : gapless_context(b, node, heads);
  const Value query = heads.query;
  const Value key = share_heads(b, keys, query);
  const Value value = share_heads(b, values, query);

  const float scale = node.number("scale", 0);
  const float cap = node.number("softcap", 0);
  Value sink = node.optional_input(11);
  if (node.integer("smooth_softmax", 0) == 1 && !sink) sink = b.filled(query.element(), 0, b.list({1}));
  const bool gives_weights = node.integer("qk_output", 0) == 2;
  if (cap <= 0 && !sink && !node.has_output(3))
    return {merge_heads(b, attend(b, query, key, value, mask, scale)), keys, values};
  const Value scores = b.add(soft_cap(b, attention_scores(b, query, key, scale), cap), mask);
  const Value weights = weights_with_sink(b, scores, sink);
  require(gives_weights || !node.has_output(3),
          "the scores before the softmax are not supported, since hidden ones are undefined");
  return {merge_heads(b, b.matmul(weights, value)), keys, values, b.slice(weights, 3, b.list({0}), length)};
}

}  // namespace

std::span<const Row> group_query_attention_rows() {
  static constexpr std::array kRows{
      Row{"com.microsoft.GroupQueryAttention", {1}, group_query_attention, "Gather, Attention"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
