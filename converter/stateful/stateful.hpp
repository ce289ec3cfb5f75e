#pragma once

#include <string>
#include <utility>
#include <vector>
#include "frontends/onnx/model.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

/// What `--stateful` asks for.
struct StateRequest {
  /// Each input with the output that feeds it in the next run. Without any, the model is a decoder whose cache is to be
  /// found, and the result is made for OpenVINO GenAI.
  std::vector<std::pair<std::string, std::string>> pairs;

  bool is_for_decoder() const { return pairs.empty(); }
};

// The inputs that OpenVINO GenAI feeds, and the one that picks a branch of a merged export.
inline constexpr const char* kAttentionMask = "attention_mask";
inline constexpr const char* kPositions = "position_ids";
inline constexpr const char* kBeams = "beam_idx";
inline constexpr const char* kCacheBranch = "use_cache_branch";

/// Before import: takes the branch with a cache, and has GroupQueryAttention append to its cache.
/// Returns whether the model was a merged export.
bool prepare_decoder(frontend::Model& model);

/// After optimisation: replaces the pairs of inputs and outputs by variables. Throws if there are none.
void make_stateful(const StateRequest& request, bool was_merged, Graph& graph, std::vector<Problem>& warnings);

}  // namespace onnx2ir
