#pragma once

#include "tools/simplify/draft.hpp"

/// Each of these looks at a step whose facts are fresh, and at what feeds it. It returns whether it edited the draft.
namespace onnx2ir::editing {

using Rule = bool (*)(Draft& draft, Step& step);

// fusions.cpp: the converter's passes, run on the nodes concerned.
bool apply_passes(Draft& draft, Step& step);

// merges.cpp: what only ONNX's way of putting things calls for.
bool merge_into_gemm(Draft& draft, Step& step);
bool skip_reshape(Draft& draft, Step& step);
bool merge_concats(Draft& draft, Step& step);
bool merge_slices(Draft& draft, Step& step);
bool merge_unsqueezes(Draft& draft, Step& step);
bool drop_unread_branch_outputs(Draft& draft, Step& step);

/// The step that gives `reader` this input, if nothing else needs that step and both are in one graph. Else null.
Step* sole_feeder(const Step& reader, std::size_t input);

}  // namespace onnx2ir::editing
