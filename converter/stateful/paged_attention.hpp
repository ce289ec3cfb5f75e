#pragma once

#include "converter/stateful/pairs.hpp"

namespace onnx2ir {

/// Gives the Attention layers on these caches the form that OpenVINO GenAI turns into paged attention, and warns of
/// what that would lose. The branch with a cache of a merged export may have been traced for one new token alone.
void suit_paged_attention(const std::vector<StatePair>& caches, bool was_merged, Graph& graph,
                          std::vector<Problem>& warnings);

}  // namespace onnx2ir
