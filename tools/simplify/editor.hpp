#pragma once

#include "frontends/onnx/inliner.hpp"
#include "ir/problem.hpp"
#include "tools/simplify/draft.hpp"
#include "tools/simplify/settings.hpp"

namespace onnx2ir::editing {

/// Edits the draft until a whole walk through it finds nothing to do, which is why simplifying again changes nothing.
/// The main graph's inputs have their facts. Nodes that are plainly invalid are added to the problems.
void edit(Draft& draft, const frontend::Definitions& functions, const Settings& settings, Diagnostics& diagnostics);

}  // namespace onnx2ir::editing
