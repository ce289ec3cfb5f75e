#include "ir/layers/attention.hpp"

#include <cmath>

namespace onnx2ir {
namespace {

Value with_rank_of(Builder& b, Value x, Value model) {
  require(x.rank() <= model.rank(), "the mask {} has more axes than the scores", x.shape());
  return b.unsqueeze(x, index_range(0, model.rank() - x.rank()));
}

/// Resolves a scale of 0. Where the head size is known only at run time, the query takes the scale.
std::pair<Value, float> with_known_scale(Builder& b, Value query, float scale) {
  if (scale != 0) return {query, scale};
  if (query.dim(-1).is_static()) return {query, Attention::usual_scale(query.dim(-1).value())};
  return {b.div(query, b.sqrt(b.cast(b.dim(query, -1), query.element()))), 1.0F};
}

}  // namespace

float Attention::usual_scale(std::int64_t head_size) {
  return static_cast<float>(1 / std::sqrt(static_cast<double>(head_size)));
}

Types Attention::infer(const Operands& in) {
  in.expect_count(3, 4);
  const Shape& query = in.shape(0);
  const std::size_t rank = query.size();
  require(rank >= 3, "the query {} needs at least three axes", query);
  const Shape& key = in.shape(1, rank);
  const Shape& value = in.shape(2, rank);
  merge(query.back(), key.back(), "head size");
  const auto batch_of = [rank](const Shape& shape) { return shape.part(0, rank - 2); };
  Shape shape = broadcast(broadcast(batch_of(query), batch_of(key)), batch_of(value));
  shape.push_back(query[rank - 2]);
  shape.push_back(merge(key[rank - 2], value[rank - 2], "number of keys"));
  if (in.size() == 4 && !broadcast(shape, in.shape(3, rank)).may_equal(shape)) {
    fail("the mask {} cannot be broadcast to the scores {}", in.shape(3), shape);
  }
  shape.back() = value.back();
  return {{in.float_element(), shape}};
}

Value additive_mask(Builder& b, Value visible, ElementType element, double hidden) {
  return b.select(visible, b.scalar(element, 0), hidden);
}

Value causal_visibility(Builder& b, Value query, Value key, Value past_length) {
  const Value last_seen = b.unsqueeze(b.add(b.iota(b.dim(query, -2)), past_length), {1});
  return b.eltwise(Eltwise::Operation::less_equal, b.iota(b.dim(key, -2)), last_seen);
}

Value decoder_visibility(Builder& b, Value attention_mask, Value query_count, std::int64_t window) {
  const Value total = b.dim(attention_mask, 1);
  const Value keys = b.iota(total);
  const Value queries = b.unsqueeze(b.add(b.iota(query_count), b.sub(total, query_count)), {1});
  Value visible = b.eltwise(Eltwise::Operation::less_equal, keys, queries);
  if (window > 0) visible = b.logical_and(visible, b.less(b.sub(queries, window), keys));
  return b.logical_and(visible, b.unsqueeze(b.cast(attention_mask, ElementType::boolean), {1, 2}));
}

Value attend(Builder& b, Value query, Value key, Value value, Value mask, float scale) {
  const auto [scaled, factor] = with_known_scale(b, query, scale);
  Values inputs{scaled, key, value};
  if (mask) inputs.push_back(with_rank_of(b, mask, query));
  return b.emit(Attention{factor}, inputs);
}

Value attention_scores(Builder& b, Value query, Value key, float scale) {
  const auto [scaled, factor] = with_known_scale(b, query, scale);
  // Scaling first keeps half-precision products in range.
  return b.matmul(factor == 1 ? scaled : b.mul(scaled, factor), key, false, true);
}

Value zero_where_all_masked(Builder& b, Value rows, Value mask) {
  // On booleans, since OpenVINO's maximum of infinities is the lowest finite number.
  const Value hidden = b.equal(with_rank_of(b, mask, rows), kMasked);
  return b.select(b.reduce(Reduce::Operation::logical_and, hidden, {-1}), 0, rows);
}

}  // namespace onnx2ir
