#include "frontends/onnx/sparse.hpp"

#include <algorithm>
#include <mutex>

namespace onnx2ir::frontend {
namespace {

struct Entry {
  std::size_t position;  ///< In the dense tensor.
  std::size_t value;     ///< In the list of values.
};

class SparseStorage final : public Storage {
 public:
  SparseStorage(std::size_t size, Tensor values, std::vector<Entry> entries)
      : Storage(size), values_(std::move(values)), entries_(std::move(entries)) {}

  const std::byte* data() const override {
    std::call_once(filled_, [this] { whole_ = window(0, size()); });
    return whole_->data();
  }

  std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const override {
    require(offset <= this->size() && size <= this->size() - offset, "a window lies outside its tensor");
    Tensor part = Tensor::zeros(ElementType::u8, {static_cast<std::int64_t>(size)});
    const std::span<std::byte> out = part.writable<std::byte>();
    const Bytes values = values_.bytes();
    // Nibble by nibble, which serves packed types and windows that cut through an element alike.
    const std::size_t width = bit_width(values_.element()) / 4;
    const std::size_t first = offset * 2;
    const std::size_t last = first + size * 2;
    auto entry = std::ranges::lower_bound(entries_, first / width, {}, &Entry::position);
    for (; entry != entries_.end() && entry->position * width < last; ++entry) {
      for (std::size_t nibble = 0; nibble < width; ++nibble) {
        const std::size_t from = entry->value * width + nibble;
        const std::size_t to = entry->position * width + nibble;
        if (to < first || to >= last) continue;
        out[to / 2 - offset] |= (values[from / 2] >> (from % 2 * 4) & std::byte{0xF}) << (to % 2 * 4);
      }
    }
    return part.storage();
  }

 private:
  Tensor values_;
  /// Ascending by position.
  std::vector<Entry> entries_;
  mutable std::once_flag filled_;
  mutable std::shared_ptr<const Storage> whole_;
};

std::vector<Entry> sorted_entries(std::size_t count, const Tensor& indices, const Ints& extents) {
  std::vector<Entry> entries(count);
  for (std::size_t value = 0; value < count; ++value) {
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const std::int64_t index = indices.int_at(value * extents.size() + axis);
      require(index >= 0 && index < extents[axis], "the sparse index {} is out of range for size {}", index,
              extents[axis]);
      position = position * extents[axis] + index;
    }
    entries[value] = {static_cast<std::size_t>(position), value};
  }
  std::ranges::sort(entries, {}, &Entry::position);
  const auto repeated = std::ranges::adjacent_find(entries, {}, &Entry::position);
  if (repeated != entries.end()) fail("the sparse index {} appears twice", repeated->position);
  return entries;
}

}  // namespace

Tensor densify(const Tensor& values, const Tensor& indices, const Ints& shape) {
  const std::size_t size = byte_size(values.element(), shape);
  const auto count = static_cast<std::int64_t>(values.size());
  const bool flat = indices.shape() == Ints{count};
  require(is_integer(indices.element()) && (flat || indices.shape() == Ints{count, std::ssize(shape)}),
          "sparse indices of type {} do not fit {} values in the shape {}", indices.type(), count, to_string(shape));
  auto entries = sorted_entries(values.size(), indices, flat ? Ints{element_count(shape)} : shape);
  return {values.element(), shape, std::make_shared<SparseStorage>(size, values, std::move(entries))};
}

}  // namespace onnx2ir::frontend
