#pragma once

#include <cstddef>

/// Bounds on the work that a small file can cause. docs/bad-input.md lists them.
namespace onnx2ir::frontend {

/// Graphs within graphs, and function calls within calls, together.
inline constexpr std::size_t kMaxNesting = 100;
inline constexpr std::size_t kMaxInlinedNodes = 1'000'000;
/// The names and attributes of those nodes.
inline constexpr std::size_t kMaxInlinedBytes = std::size_t{512} << 20U;
/// All of a model's sparse tensors together.
inline constexpr std::size_t kMaxDensifiedBytes = std::size_t{16} << 30U;

}  // namespace onnx2ir::frontend
