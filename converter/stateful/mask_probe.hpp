#pragma once

#include "converter/stateful/pairs.hpp"

namespace onnx2ir {

/// What the mask of an Attention layer does, beside hiding later tokens and those that `attention_mask` hides.
struct MaskFindings {
  /// Whether that is all it does to one new token, and to several, after a short past.
  bool suits_one_token = false;
  bool suits_several_tokens = false;
  /// How many tokens a query sees at most; 0 for all.
  std::int64_t window = 0;
};

/// Exporters spell one mask in many ways, so the masks are computed for a few inputs instead of being matched.
/// Nothing that depends on the tokens is computed.
std::vector<MaskFindings> probe_masks(const Graph& graph, const std::vector<StatePair>& caches, const Values& masks);

}  // namespace onnx2ir
