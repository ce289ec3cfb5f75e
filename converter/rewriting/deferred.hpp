#pragma once

#include <algorithm>
#include <mutex>
#include "ir/tensor.hpp"

namespace onnx2ir {

/// A result that is computed in whole rows of `row_size` bytes.
class Deferred : public Storage {
 public:
  using StoragePtr = std::shared_ptr<const Storage>;

  Deferred(std::size_t size, std::size_t row_size, Tensors inputs)
      : Storage(size), row_size_(std::max<std::size_t>(row_size, 1)), inputs_(std::move(inputs)) {
    for (const Tensor& input : inputs_) steps_ = std::max(steps_, input.storage()->pending_steps() + 1);
  }

  const std::byte* data() const final {
    std::call_once(computed_, [this] { whole_ = window(0, size()); });
    return whole_->aligned_data();
  }

  StoragePtr window(std::size_t offset, std::size_t size) const final {
    if (size == 0) return std::make_shared<Buffer>(0);
    const std::size_t first = offset / row_size_;
    const std::size_t last = (offset + size + row_size_ - 1) / row_size_;
    return rows(first, last - first)->window(offset - first * row_size_, size);
  }

  std::size_t pending_steps() const final { return steps_; }
  std::size_t window_granularity() const override { return row_size_; }

 protected:
  const Tensors& inputs() const { return inputs_; }
  std::size_t row_size() const { return row_size_; }

 private:
  virtual StoragePtr rows(std::size_t first, std::size_t count) const = 0;

  std::size_t row_size_;
  Tensors inputs_;
  std::size_t steps_ = 1;
  mutable std::once_flag computed_;
  mutable StoragePtr whole_;
};

}  // namespace onnx2ir
