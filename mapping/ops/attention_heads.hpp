#pragma once

#include <cstdint>

#include "ir/builder.hpp"
#include "mapping/onnx_node.hpp"

// What the attention operators of all domains share. Heads are laid out [batch, heads, sequence, head size].
namespace onnx2ir::mapping {

/// From [batch, sequence, heads * head size].
Value split_heads(Builder& b, Value x, std::int64_t heads);
Value merge_heads(Builder& b, Value x);

/// An input as heads. If it has three axes, the attribute `count` says how many.
Value heads_input(Builder& b, const OnnxNode& node, std::size_t index, std::string_view count);

/// Repeats each key or value head for the query heads that share it.
Value share_heads(Builder& b, Value x, Value query);

/// `fresh` after `past`, which may be null.
Value append_to_cache(Builder& b, Value past, Value fresh);

/// The sum of two masks, either of which may be null.
Value add_masks(Builder& b, Value first, Value second);

/// cap * tanh(scores / cap); a cap of 0 stands for none.
Value soft_cap(Builder& b, Value scores, float cap);

/// A rotary position embedding: pairs of features turn by angles that depend on the position.
struct Rotation {
  /// [batch, sequence, pairs]. Features beyond the pairs stay as they are.
  Value cosines;
  Value sines;
  /// Whether a pair is two neighbours, rather than one feature from each half.
  bool interleaved = false;

  Value apply(Builder& b, Value x) const;
};

struct Projections {
  Value query;
  Value key;
  Value value;
};

/// Cuts the last axis into three, of these sizes.
Projections unpack(Builder& b, Value packed, const Ints& sizes);
Projections split_all_heads(Builder& b, const Projections& x, std::int64_t heads, std::int64_t shared_heads);

}  // namespace onnx2ir::mapping
