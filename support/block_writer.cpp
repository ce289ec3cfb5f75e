#include "support/block_writer.hpp"

#include <algorithm>

namespace onnx2ir {

void BlockWriter::write(std::size_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const Bytes part = bytes.first(std::min(bytes.size(), kBlockSize - offset % kBlockSize));
    if (part.size() == kBlockSize) {
      file_.write_at(offset, part);
    } else {
      gather(offset, part);
    }
    offset += part.size();
    bytes = bytes.subspan(part.size());
  }
}

void BlockWriter::finish() {
  for (const auto& [start, block] : blocks_) file_.write_at(start, Bytes(block->bytes).first(block->filled));
}

BlockWriter::Block& BlockWriter::block_at(std::size_t start) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Block>& block = blocks_[start];
  if (!block) block = std::make_unique_for_overwrite<Block>();
  return *block;
}

void BlockWriter::gather(std::size_t offset, Bytes part) {
  const std::size_t start = offset / kBlockSize * kBlockSize;
  Block& block = block_at(start);
  std::copy_n(part.data(), part.size(), block.bytes.data() + (offset - start));
  const std::size_t filled_before = block.filled.fetch_add(part.size());
  if (filled_before + part.size() < kBlockSize) return;
  file_.write_at(start, block.bytes);
  const std::scoped_lock lock(mutex_);
  blocks_.erase(start);
}

}  // namespace onnx2ir
