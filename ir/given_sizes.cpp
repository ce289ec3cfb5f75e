#include "ir/given_sizes.hpp"

namespace onnx2ir {

void GivenSizes::learn(const Shape& symbolic, const Shape& known) {
  for (std::size_t axis = 0; axis < symbolic.size() && symbolic.size() == known.size(); ++axis) {
    if (!symbolic[axis].is_static() && known[axis].is_static()) numbers_.emplace(symbolic[axis], known[axis].value());
  }
}

Dim GivenSizes::resolve(const Dim& dim) const {
  const auto found = dim.is_static() ? numbers_.end() : numbers_.find(dim);
  return found == numbers_.end() ? dim : found->second;
}

Shape GivenSizes::resolve(Shape shape) const {
  for (Dim& dim : shape) dim = resolve(dim);
  return shape;
}

TensorType GivenSizes::resolve(TensorType type) const {
  if (type.shape) type.shape = resolve(std::move(*type.shape));
  return type;
}

}  // namespace onnx2ir
