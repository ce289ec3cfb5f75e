#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "support/output_file.hpp"
#include "support/storage.hpp"

namespace onnx2ir {

/// Gathers the pieces of a file into aligned blocks, and writes each when it is full. Linux can cache such a block in
/// one piece of memory, which is much faster than writing the pieces where they fall.
class BlockWriter {
 public:
  explicit BlockWriter(const OutputFile& file) : file_(file) {}

  /// May be called from several threads, in any order. In the end, the pieces must cover the file exactly once.
  void write(std::size_t offset, Bytes bytes);
  /// Writes the last block.
  void finish();

 private:
  static constexpr std::size_t kBlockSize = kCachedSize;

  struct Block {
    std::array<std::byte, kBlockSize> bytes;
    std::atomic<std::size_t> filled = 0;
  };

  Block& block_at(std::size_t start);
  void gather(std::size_t offset, Bytes part);

  const OutputFile& file_;
  std::mutex mutex_;
  /// Those that are not full yet, by where they start.
  std::map<std::size_t, std::unique_ptr<Block>> blocks_;
};

}  // namespace onnx2ir
