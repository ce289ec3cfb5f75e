#include "runtime/helpers/strides.hpp"

namespace onnx2ir::runtime {

Ints dense_strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Ints broadcast_strides(const Ints& shape, std::size_t rank) {
  Ints strides(rank, 0);
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t size = shape[shape.size() - back];
    if (size != 1) strides[rank - back] = stride;
    stride *= size;
  }
  return strides;
}

std::int64_t size_between(const Ints& shape, std::size_t first, std::size_t last) {
  return element_count(std::span(shape).subspan(first, last - first));
}

AxisLayout::AxisLayout(const Ints& shape, std::size_t axis)
    : outer(size_between(shape, 0, axis)), size(shape[axis]), inner(size_between(shape, axis + 1, shape.size())) {}

bool advance(Ints& position, const Ints& shape) {
  for (std::size_t axis = position.size(); axis-- > 0;) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

Rows::Rows(const Ints& shape, std::initializer_list<Ints> strides) : total_(element_count(shape)) {
  for (std::size_t index = shape.size(); index-- > 0;) {
    if (shape[index] == 1) continue;
    Axis& inner = outer_.empty() ? row_ : outer_.back();
    Axis axis{shape[index]};
    bool continues_inner = true;
    for (std::size_t operand = 0; operand < strides.size(); ++operand) {
      axis.strides.at(operand) = strides.begin()[operand][index];
      continues_inner = continues_inner && axis.strides[operand] == inner.strides[operand] * inner.size;
    }
    if (inner.size == 1) {
      inner = axis;
    } else if (continues_inner) {
      inner.size *= axis.size;
    } else {
      outer_.push_back(axis);
    }
  }
}

void Rows::operator++() {
  start_ += row_.size;
  for (Axis& axis : outer_) {
    const bool wraps = ++axis.position == axis.size;
    const std::int64_t steps = wraps ? 1 - axis.size : 1;
    for (std::size_t operand = 0; operand < kMostOperands; ++operand)
      offsets_[operand] += steps * axis.strides[operand];
    if (!wraps) return;
    axis.position = 0;
  }
}

}  // namespace onnx2ir::runtime
