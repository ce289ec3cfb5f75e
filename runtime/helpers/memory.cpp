#include "runtime/helpers/memory.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

namespace onnx2ir::runtime {
namespace {

/// One of four sizes per power of two, so that a tensor that grows step by step does not leave a buffer per step.
std::size_t size_class(std::size_t size) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(size) / 4, 1);
  return (size + step - 1) / step * step;
}

}  // namespace

struct BufferPool::Shelf {
  std::mutex mutex;
  std::vector<std::unique_ptr<Buffer>> idle;
  std::size_t allocation_count = 0;
};

class BufferPool::Loan final : public Storage {
 public:
  Loan(std::size_t size, std::unique_ptr<Buffer> buffer, const std::shared_ptr<Shelf>& shelf)
      : Storage(size), buffer_(std::move(buffer)), shelf_(shelf) {}
  ~Loan() override {
    if (const std::shared_ptr<Shelf> shelf = shelf_.lock()) {
      const std::scoped_lock lock(shelf->mutex);
      shelf->idle.push_back(std::move(buffer_));
    }
  }

  const std::byte* data() const override { return buffer_->data(); }

 private:
  std::unique_ptr<Buffer> buffer_;
  std::weak_ptr<Shelf> shelf_;
};

BufferPool::BufferPool() : shelf_(std::make_shared<Shelf>()) {}

std::shared_ptr<const Storage> BufferPool::take(std::size_t size) {
  const std::size_t capacity = size_class(size);
  const std::scoped_lock lock(shelf_->mutex);
  auto& idle = shelf_->idle;
  // The buffer that came back last is the likeliest to be in the cache still.
  const auto fit =
      std::ranges::find_if(idle.rbegin(), idle.rend(), [&](const auto& each) { return each->size() == capacity; });
  if (fit == idle.rend()) {
    ++shelf_->allocation_count;
    return std::make_shared<Loan>(size, std::make_unique<Buffer>(capacity), shelf_);
  }
  auto loan = std::make_shared<Loan>(size, std::move(*fit), shelf_);
  idle.erase(std::next(fit).base());
  return loan;
}

std::size_t BufferPool::allocation_count() const {
  const std::scoped_lock lock(shelf_->mutex);
  return shelf_->allocation_count;
}

Tensor empty_tensor(const TensorType& type) {
  Ints shape;
  for (const Dim& dim : type.shape.value_or(Shape{0})) shape.push_back(dim.is_static() ? dim.value() : 0);
  return Tensor::zeros(type.element, std::move(shape));
}

}  // namespace onnx2ir::runtime
