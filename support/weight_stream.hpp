#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "support/output_file.hpp"
#include "support/storage.hpp"

namespace onnx2ir {

/// Bytes, and where in a file they go.
struct Placement {
  std::size_t offset;
  std::shared_ptr<const Storage> bytes;
};

/// Told how many bytes of how many are written.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

/// Writes window by window, so that memory stays small however large the weights are.
/// The placements are in ascending order, in a part of the file that `extend` has claimed.
void stream_weights(std::span<const Placement> placements, const OutputFile& file, const Progress& progress = {});

}  // namespace onnx2ir
