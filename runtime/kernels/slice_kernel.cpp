#include "ir/layers/slicing.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Slice& /*layer*/, const Call& call) {
  const Tensor& x = call[0];
  Ints strides = dense_strides(x.shape());
  std::int64_t first = 0;
  for (std::size_t at = 0; at < call[1].size(); ++at) {
    const std::size_t axis = normalize_axis(call[4].int_at(at), x.rank());
    const std::int64_t step = call[3].int_at(at);
    const Slice::Extent extent = Slice::extent(x.shape()[axis], call[1].int_at(at), call[2].int_at(at), step);
    first += extent.first * strides[axis];
    // A step that is never taken may be large enough to overflow.
    if (extent.count > 1) strides[axis] *= step;
  }
  return {strided_copy(call.session(), x, call.output_shape(), strides, first)};
}

}  // namespace

extern const Kernel slice_kernel = kernel_of<Slice, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
