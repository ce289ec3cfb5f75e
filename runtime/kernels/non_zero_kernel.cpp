#include "ir/layers/selection.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const NonZero& /*layer*/, const Call& call) {
  const Tensor& x = call[0];
  Ints places;
  with_number(x.element(), [&]<class T>(T) {
    const std::span<const T> values = x.values<T>();
    for (std::int64_t at = 0; at < std::ssize(values); ++at) {
      if (values[at] != 0) places.push_back(at);
    }
  });
  const Ints strides = dense_strides(x.shape());
  Ints positions;
  positions.reserve(x.rank() * places.size());
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    for (const std::int64_t place : places) positions.push_back(place / strides[axis] % x.shape()[axis]);
  }
  return {Tensor::of({std::ssize(strides), std::ssize(places)}, positions)};
}

}  // namespace

extern const Kernel non_zero_kernel = kernel_of<NonZero, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
