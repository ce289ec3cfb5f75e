#pragma once

#include <cstddef>

#include "ir/tensor.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

/// A tensor read as `T`, as if it were broadcast to a shape. A single number is not copied, and no tensor reads as 0.
template <class T>
class Spread {
 public:
  Spread(Session& session, const Tensor* source, const Ints& shape)
      : tensor_(source != nullptr ? convert(session, *source, element_type_of<T>())
                                  : Tensor::zeros(element_type_of<T>(), {})),
        step_(tensor_.size() == 1 ? 0 : 1) {
    if (step_ != 0 && tensor_.shape() != shape) tensor_ = broadcast_to(session, tensor_, shape);
    values_ = tensor_.values<T>().data();
  }

  T operator[](std::size_t index) const { return values_[index * step_]; }

 private:
  Tensor tensor_;
  std::size_t step_;
  const T* values_ = nullptr;
};

}  // namespace onnx2ir::runtime
