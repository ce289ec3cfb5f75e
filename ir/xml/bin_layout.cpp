#include "ir/xml/bin_layout.hpp"

#include <algorithm>
#include <string_view>

namespace onnx2ir::xml {
namespace {

/// Bounds the work when many tensors share their first bytes.
constexpr std::size_t kMostCandidates = 8;

std::size_t fingerprint(const Storage& bytes) {
  // Comparing results that are still to be computed would compute them twice.
  return bytes.pending_steps() > 0 ? std::hash<const void*>{}(&bytes) : hash_of(bytes, 1024);
}

}  // namespace

std::size_t BinLayout::place(const Tensor& tensor) {
  const Storage& bytes = *tensor.storage();
  if (bytes.size() == 0) return 0;
  const std::size_t alignment = std::max<std::size_t>(bit_width(tensor.element()) / 8, 1);
  const std::size_t key = fingerprint(bytes);
  auto [candidate, last] = by_fingerprint_.equal_range(key);
  for (std::size_t tried = 0; candidate != last; ++candidate, ++tried) {
    const Placement& earlier = placements_[candidate->second];
    const bool equal = tried < kMostCandidates ? same_bytes(*earlier.bytes, bytes) : earlier.bytes.get() == &bytes;
    if (equal && earlier.offset % alignment == 0) return earlier.offset;
  }
  const std::size_t offset = (size_ + alignment - 1) / alignment * alignment;
  by_fingerprint_.emplace(key, placements_.size());
  placements_.push_back({offset, tensor.storage()});
  if (stream_ != nullptr) stream_->add(placements_.back());
  size_ = offset + bytes.size();
  return offset;
}

}  // namespace onnx2ir::xml
