#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>

namespace onnx2ir::editing {

/// The kinds of edit that can be switched off.
enum class Edit : std::uint8_t { folding, no_ops, dropout, branches, sharing, fusion, batch_norm, gemm, merging };

struct Settings {
  std::set<Edit> skipped;
  /// The most bytes that one fold may add to the file, where that is less than it otherwise might.
  std::size_t most_growth = std::numeric_limits<std::size_t>::max();

  bool allows(Edit edit) const { return !skipped.contains(edit); }
};

}  // namespace onnx2ir::editing
