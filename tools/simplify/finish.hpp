#pragma once

#include <cstdint>

#include "tools/simplify/draft.hpp"

namespace onnx2ir::editing {

/// How far the sizes that the file declares for computed values still hold.
enum class Declarations : std::uint8_t {
  /// The inputs are static, as in the file.
  hold,
  /// An input is dynamic. Static sizes are often left over from before it was made so.
  may_be_stale,
  /// Dynamic sizes of the inputs were fixed.
  are_refined,
  /// Static sizes of the inputs were changed.
  are_void,
};

/// Turns the draft back into a graph with unique names, in which the main graph's inputs and outputs have theirs.
/// New nodes are of `opset`.
frontend::Graph finish(Draft& draft, std::int64_t opset, Declarations declarations);

}  // namespace onnx2ir::editing
