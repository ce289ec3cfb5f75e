// ONNX's attention operators.

#include "ir/layers/attention.hpp"

#include <array>

#include "frontends/onnx/data_types.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/ops/attention_heads.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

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
  const Value lengths = node.optional_input(6) ? b.along_axis(node.input(6), 0, 4) : Value();
  const Value slots = b.iota(b.dim(key, 2));
  // The queries stand at the end of the keys that count.
  Value places = b.unsqueeze(b.iota(b.dim(query, 2)), {1});
  if (past || lengths) places = b.add(places, past ? b.dim(past, 2) : b.sub(lengths, b.dim(query, 2)));
  if (node.flag("is_causal")) hide_all_but(b.eltwise(Eltwise::Operation::less_equal, slots, places));
  if (const std::int64_t left = node.integer("left_window_size", -1); left >= 0) {
    hide_all_but(b.eltwise(Eltwise::Operation::less_equal, b.sub(places, left), slots));
  }
  if (const std::int64_t right = node.integer("right_window_size", -1); right >= 0) {
    hide_all_but(b.eltwise(Eltwise::Operation::less_equal, slots, b.add(places, right)));
  }
  if (lengths) hide_all_but(b.less(slots, lengths));
  return mask;
}

/// A softmax in more precision than its input has gives the same result, to within that input's rounding.
ElementType softmax_type(const OnnxNode& node, ElementType element) {
  const auto* given = node.find<std::int64_t>("softmax_precision");
  const ElementType precision = given != nullptr ? frontend::element_type(*given) : element;
  return converts_exactly(element, precision) ? element : precision;
}

/// The scores as they are: multiplied, capped, masked, and after the softmax.
std::array<Value, 4> score_stages(Builder& b, const OnnxNode& node, Value product, Value mask) {
  const Value capped = soft_cap(b, product, node.number("softcap", 0));
  const Value masked = add_masks(b, capped, mask);
  const Value weights = b.emit(SoftMax{3}, {b.cast(masked, softmax_type(node, product.element()))});
  return {product, capped, masked, b.cast(weights, product.element())};
}

Values attention(Builder& b, const OnnxNode& node) {
  const Value query = heads_input(b, node, 0, "q_num_heads");
  const Value keys = append_to_cache(b, node.optional_input(4), heads_input(b, node, 1, "kv_num_heads"));
  const Value values = append_to_cache(b, node.optional_input(5), heads_input(b, node, 2, "kv_num_heads"));
  const Value key = share_heads(b, keys, query);
  const Value value = b.cast(share_heads(b, values, query), query.element());
  const Value mask = whole_mask(b, node, query, keys);
  const float scale = node.number("scale", 0);
  require(scale != 0 || node.find<float>("scale") == nullptr, "a scale of 0 is not supported");
  const std::int64_t stage = node.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode {} is not supported", stage);

  const bool may_hide_all =
      node.optional_input(3) || node.optional_input(6) || node.integer("left_window_size", -1) >= 0;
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

Values flex_attention(Builder& b, const OnnxNode& node) {
  const auto [query, keys, values] = node.inputs<3>();
  const auto modified = [&](Value x, std::string_view name) {
    const auto* body = node.find<std::shared_ptr<const frontend::Graph>>(name);
    return body != nullptr ? node.import(b, **body, {x}, node.captures(**body)).at(0) : x;
  };
  const ElementType precision =
      frontend::element_type(node.integer("softmax_precision", query.element() == ElementType::f64 ? 11 : 1));
  const Value scores =
      b.cast(attention_scores(b, query, share_heads(b, keys, query), node.number("scale", 0)), precision);
  const Value weights = modified(b.emit(SoftMax{3}, {modified(scores, "score_mod")}), "prob_mod");
  return {b.cast(b.matmul(weights, b.cast(share_heads(b, values, query), precision)), query.element())};
}

}  // namespace

std::span<const Row> attention_rows() {
  static constexpr std::array kRows{
      Row{"Attention", {23}, attention, "Attention", "GEMM, SoftMax"},
      Row{"ai.onnx.preview.FlexAttention", {1}, flex_attention, "MatMul, SoftMax", "GEMM, SoftMax"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
