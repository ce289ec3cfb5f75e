#include "support/storage.hpp"

#include <algorithm>
#include <cstring>

#include <string_view>
#include "support/error.hpp"

namespace onnx2ir {
namespace {

/// A part of storage that is in memory anyway.
class Part final : public Storage {
 public:
  Part(std::shared_ptr<const Storage> whole, std::size_t offset, std::size_t size)
      : Storage(size), whole_(std::move(whole)), offset_(offset) {}

  const std::byte* data() const override { return whole_->data() + offset_; }
  const std::byte* aligned_data() const override { return whole_->aligned_data() + offset_; }

 private:
  std::shared_ptr<const Storage> whole_;
  std::size_t offset_;
};

}  // namespace

std::shared_ptr<const Storage> Storage::window(std::size_t offset, std::size_t size) const {
  require(offset <= size_ && size <= size_ - offset, "a window lies outside its tensor");
  return size == size_ ? shared_from_this() : std::make_shared<Part>(shared_from_this(), offset, size);
}

std::size_t Storage::window_step(std::size_t wanted) const {
  const std::size_t unit = window_granularity();
  return std::max(wanted / unit, std::size_t{1}) * unit;
}

Buffer::Buffer(std::size_t size) : Storage(size), bytes_(new std::byte[size]) {}

Buffer::Buffer(Bytes contents) : Buffer(contents.size()) { std::ranges::copy(contents, bytes_.get()); }

bool same_bytes(const Storage& a, const Storage& b) {
  if (&a == &b) return true;
  if (a.size() != b.size()) return false;
  // Different weights nearly always differ at once, so the first window is small.
  std::size_t step = 4096;
  const std::size_t later_step = std::max(a.window_step(1U << 20U), b.window_step(1U << 20U));
  for (std::size_t offset = 0; offset < a.size(); offset += step, step = later_step) {
    const std::size_t size = std::min(step, a.size() - offset);
    if (std::memcmp(a.window(offset, size)->data(), b.window(offset, size)->data(), size) != 0) return false;
  }
  return true;
}

std::size_t hash_of(const Storage& storage, std::size_t most) {
  // A computed tensor is read in its own units, but hashed in the same pieces as any other.
  constexpr std::size_t kPiece = 1U << 20U;
  const std::size_t step = (storage.window_granularity() + kPiece - 1) / kPiece * kPiece;
  const std::size_t size = std::min(most, storage.size());
  std::size_t hash = storage.size();
  for (std::size_t offset = 0; offset < size; offset += step) {
    const auto window = storage.window(offset, std::min(step, size - offset));
    const std::string_view bytes(reinterpret_cast<const char*>(window->data()), window->size());
    for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
      hash = hash * 31 + std::hash<std::string_view>{}(bytes.substr(at, kPiece));
    }
  }
  return hash;
}

}  // namespace onnx2ir
