#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ir/tensor.hpp"

namespace onnx2ir::runtime {

/// What a loop that never ran gives for an output of this type: every unknown size is zero.
Tensor empty_tensor(const TensorType& type);

/// Keeps the memory of tensors that have died for later ones. Tensors may outlive it, and die on any thread.
class BufferPool {
 public:
  BufferPool();

  std::shared_ptr<const Storage> take(std::size_t size);
  /// How often the pool had to ask the system for memory.
  std::size_t allocation_count() const;

 private:
  struct Shelf;
  class Loan;

  std::shared_ptr<Shelf> shelf_;
};

}  // namespace onnx2ir::runtime
