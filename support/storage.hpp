#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace onnx2ir {

using Bytes = std::span<const std::byte>;

/// A window of this size spreads the cost of a system call, and stays in the processor's cache beside what it becomes.
inline constexpr std::size_t kCachedSize = 256U << 10U;

/// Where a tensor's bytes come from: memory, a mapped file, or a calculation that has not run yet.
/// All functions may be called from several threads.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  explicit Storage(std::size_t size) : size_(size) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  std::size_t size() const { return size_; }

  /// All the bytes, which then stay in memory. They may be misaligned.
  virtual const std::byte* data() const = 0;
  /// The same, at an address that suits any element type.
  virtual const std::byte* aligned_data() const { return data(); }

  /// A part of the bytes, which takes memory only while the result lives.
  /// This is how weights are read without loading them whole.
  virtual std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const;

  /// How many calculations are stacked up behind these bytes; 0 if they exist already.
  virtual std::size_t pending_steps() const { return 0; }
  /// Windows are cheapest when they start and end at multiples of this.
  virtual std::size_t window_granularity() const { return 1; }
  /// The size, near `wanted`, of windows that follow each other without computing anything twice.
  std::size_t window_step(std::size_t wanted) const;

 private:
  std::size_t size_;
};

/// Memory that its owner fills.
class Buffer final : public Storage {
 public:
  /// The contents are unspecified.
  explicit Buffer(std::size_t size);
  explicit Buffer(Bytes contents);

  const std::byte* data() const override { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;  // NOLINT(*-avoid-c-arrays): a vector would zero it first
};

/// Compares window by window.
bool same_bytes(const Storage& a, const Storage& b);

/// A hash of the size and of the first `most` bytes, which are read window by window.
std::size_t hash_of(const Storage& storage, std::size_t most = SIZE_MAX);

}  // namespace onnx2ir
