#pragma once

#include <limits>

#include "ir/builder.hpp"

namespace onnx2ir {

/// (query [..., L, E], key [..., S, E], value [..., S, V], optional mask [..., L, S], all of one rank)
/// -> softmax(query x transposed key * scale + mask) x value. The batch axes and the mask broadcast.
/// A row whose mask is minus infinity throughout has no defined result: see `zero_where_all_masked`.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  float scale = 1;
  /// Whether the keys include those of the queries, so that there is one for every query to see.
  bool has_own_keys = false;

  /// 1 / sqrt(E).
  static float usual_scale(std::int64_t head_size);

  auto fields() const { return std::tie(scale, has_own_keys); }
  static Types infer(const Operands& in);
};

/// In a mask, this hides a key from a query.
inline constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// The mask that is 0 where `visible` holds, and `hidden` elsewhere.
Value additive_mask(Builder& b, Value visible, ElementType element, double hidden = kMasked);

/// [L, S] booleans: query i sees the keys up to i + `past_length`, which is a list of one.
Value causal_visibility(Builder& b, Value query, Value key, Value past_length);

/// [batch, 1, L, S] booleans for L queries that are the last of S tokens: each sees the tokens up to itself that
/// `attention_mask` [batch, S] does not hide, or the last `window` of them unless that is 0.
Value decoder_visibility(Builder& b, Value attention_mask, Value query_count, std::int64_t window = 0);

/// Adds an Attention layer. `mask` may be null, and a scale of 0 stands for the usual one.
Value attend(Builder& b, Value query, Value key, Value value, Value mask, float scale);

/// What goes into the softmax, before any mask. A scale of 0 stands for the usual one.
Value attention_scores(Builder& b, Value query, Value key, float scale);

/// `rows` [..., L, _], with zeros for each query from which `mask` hides every key.
Value zero_where_all_masked(Builder& b, Value rows, Value mask);

}  // namespace onnx2ir
