#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "ir/tensor.hpp"
#include "support/weight_stream.hpp"

namespace onnx2ir::xml {

/// Decides where each tensor goes in the .bin, storing equal ones once.
class BinLayout {
 public:
  /// Each new placement is added to the stream, if there is one.
  explicit BinLayout(WeightStream* stream = nullptr) : stream_(stream) {}

  /// Returns the tensor's offset.
  std::size_t place(const Tensor& tensor);

  std::size_t size() const { return size_; }
  const std::vector<Placement>& placements() const { return placements_; }

 private:
  WeightStream* stream_;
  std::vector<Placement> placements_;
  /// From a hash of the size and the first bytes to an index in `placements_`.
  std::unordered_multimap<std::size_t, std::size_t> by_fingerprint_;
  std::size_t size_ = 0;
};

}  // namespace onnx2ir::xml
