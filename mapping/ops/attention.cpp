// Attention and rotary position embeddings.

#include "ir/layers/attention.hpp"

#include <array>

#include "frontends/onnx/data_types.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

Value as_heads(Builder& b, const OnnxNode& node, std::size_t index, std::string_view count) {
  const Value x = node.input(index);
  if (x.rank() != 4) return split_heads(b, x, node.required<std::int64_t>(count));
  node.ignore(count);
  return x;
}

/// From opset 24 on, the keys beyond the end of a mask are hidden.
Value given_mask(Builder& b, const OnnxNode& node, Value key) {
  Value mask = node.optional_input(3);
  if (!mask) return {};
  const ElementType element = key.element();
  mask = mask.element() == ElementType::boolean ? additive_mask(b, mask, element) : b.cast(mask, element);
  if (node.opset() < 24 || mask.rank() == 0 || mask.dim(-1) == key.dim(2)) return mask;
  const Value missing = b.max(b.sub(b.dim(key, 2), b.dim(mask, -1)), 0);
  const Value end = b.concat({b.list(Ints(mask.rank() - 1)), missing});
  return b.emit(Pad{}, {mask, b.list(Ints(mask.rank())), end, b.scalar(element, kMasked)});
}

/// Everything that is added to the scores, or null.
Value whole_mask(Builder& b, const OnnxNode& node, Value query, Value key) {
  Value mask = given_mask(b, node, key);
  const auto hide_all_but = [&](Value visible) { mask = add_masks(b, mask, additive_mask(b, visible, key.element())); };
  const Value past = node.optional_input(4);
  const Value lengths = node.optional_input(6);
  if (node.flag("is_causal")) {
    if (lengths) {
      node.warn("is_causal counts from the first key, as ONNX 1.21 defines; ONNX Runtime counts from nonpad_kv_seqlen",
                "give the causal mask as attn_mask");
    }
    hide_all_but(causal_visibility(b, query, key, past ? b.dim(past, 2) : b.list({0})));
  }
  if (lengths) hide_all_but(b.less(b.iota(b.dim(key, 2)), b.along_axis(lengths, 0, 4)));
  return mask;
}

/// A softmax in more precision than its input has gives the same result, to within that input's rounding.
ElementType softmax_type(const OnnxNode& node, ElementType element) {
  const auto* given = node.find<std::int64_t>("softmax_precision");
  const ElementType precision = given != nullptr ? frontend::element_type(*given) : element;
  return converts_exactly(element, precision) ? element : precision;
}

/// The scores as they are: multiplied, masked, capped, and after the softmax.
std::array<Value, 4> score_stages(Builder& b, const OnnxNode& node, Value product, Value mask) {
  const Value masked = add_masks(b, product, mask);
  const Value capped = soft_cap(b, masked, node.number("softcap", 0));
  Value logits = capped;
  if (mask && capped != masked) {
    const Value given = node.optional_input(3);
    if (given && given.element() != ElementType::boolean) {
      node.warn("softcap applies after attn_mask is added, as ONNX 1.21 defines; ONNX Runtime applies it before",
                "use a boolean mask, or one of 0 and -inf");
    }
    // The cap would bring hidden keys back into view.
    logits = b.select(b.equal(mask, kMasked), kMasked, capped);
  }
  const Value weights = b.emit(SoftMax{3}, {b.cast(logits, softmax_type(node, product.element()))});
  return {product, masked, capped, b.cast(weights, product.element())};
}

Values attention(Builder& b, const OnnxNode& node) {
  const Value query = as_heads(b, node, 0, "q_num_heads");
  const Value keys = append_to_cache(b, node.optional_input(4), as_heads(b, node, 1, "kv_num_heads"));
  const Value values = append_to_cache(b, node.optional_input(5), as_heads(b, node, 2, "kv_num_heads"));
  const Value key = share_heads(b, keys, query);
  const Value value = b.cast(share_heads(b, values, query), query.element());
  const Value mask = whole_mask(b, node, query, keys);
  const float scale = node.number("scale", 0);
  require(scale != 0 || node.find<float>("scale") == nullptr, "a scale of 0 is not supported");
  const std::int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode {} is not supported", stage);
  if (stage == 1 && mask && node.has_output(3)) {
    node.warn("qk_matmul_output_mode 1 includes the mask, as ONNX 1.21 defines; in ONNX Runtime it does not",
              "use mode 0 or 2, on which they agree unless there is a softcap");
  }

  const bool may_hide_all = node.optional_input(3) || node.optional_input(6);
  const auto guarded = [&](Value rows) { return may_hide_all ? zero_where_all_masked(b, rows, mask) : rows; };
  const bool is_plain = node.number("softcap", 0) <= 0 && softmax_type(node, query.element()) == query.element();
  Value y;
  Value scores;
  if (is_plain && !node.has_output(3)) {
    y = guarded(attend(b, query, key, value, mask, scale));
  } else {
    std::array<Value, 4> stages = score_stages(b, node, attention_scores(b, query, key, scale), mask);
    stages.back() = guarded(stages.back());
    y = b.matmul(stages.back(), value);
    scores = stages.at(static_cast<std::size_t>(stage));
  }
  return {node.input(0).rank() == 4 ? y : merge_heads(b, y), keys, values, scores};
}

/// Turns input 0 by the rows of the two tables at `positions`, or by the tables themselves if that is null.
Values rotate(Builder& b, const OnnxNode& node, Value heads, const std::array<Value, 2>& tables, Value positions) {
  const std::int64_t width = node.integer("rotary_embedding_dim", 0);
  require(width >= 0 && width % 2 == 0, "rotary_embedding_dim {} is not an even size", width);
  const auto angles = [&](Value table) {
    const Value rows = positions ? b.gather(table, positions) : table;
    return width == 0 ? rows : b.slice(rows, -1, 0, width / 2);
  };
  const Value turned = Rotation{angles(tables[0]), angles(tables[1]), node.flag("interleaved")}.apply(b, heads);
  return {node.input(0).rank() == 4 ? turned : merge_heads(b, turned)};
}

Values rotary_embedding(Builder& b, const OnnxNode& node) {
  return rotate(b, node, as_heads(b, node, 0, "num_heads"), {node.input(1), node.input(2)}, node.optional_input(3));
}

Values microsoft_rotary_embedding(Builder& b, const OnnxNode& node) {
  auto [x, positions, cosines, sines] = node.inputs<4>();
  require(node.number("scale", 1) == 1, "a scale other than 1 is not supported");
  require(!node.flag("is_packed_batching"), "packed batching is not supported");
  const std::int64_t count = node.integer("num_heads", 0);
  if (x.rank() != 4) x = split_heads(b, x, count != 0 ? count : (x.dim(-1) / (cosines.dim(-1) * 2)).value());
  // A single position is that of the first token.
  if (positions.rank() < 2) positions = b.unsqueeze(b.add(b.iota(b.dim(x, 2)), positions), {0});
  // ONNX Runtime takes the tables to have rows of the rotated width, even if they are wider.
  const std::int64_t pairs = node.integer("rotary_embedding_dim", 0) / 2;
  const auto in_rows = [&](Value table) {
    if (pairs <= 0 || table.dim(-1) == pairs) return table;
    return b.reshape(b.slice(b.reshape(table, Ints{-1}), 0, b.list({0}), b.mul(b.dim(table, 0), pairs)), {-1, pairs});
  };
  return rotate(b, node, x, {in_rows(cosines), in_rows(sines)}, positions);
}

constexpr std::array kRows{
    Row{"Attention", {23}, attention, "Attention", "GEMM, SoftMax"},
    Row{"RotaryEmbedding", {23}, rotary_embedding, "Gather, Slice, Eltwise, Concat"},
    Row{"com.microsoft.RotaryEmbedding", {1}, microsoft_rotary_embedding, "Gather, Slice, Eltwise, Concat"},
};

}  // namespace

std::span<const Row> attention_rows() { return kRows; }

}  // namespace onnx2ir::mapping
