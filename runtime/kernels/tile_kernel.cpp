#include "ir/layers/reshaping.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Tile& /*layer*/, const Call& call) {
  const Tensor& x = call[0];
  const Ints dense = dense_strides(x.shape());
  // Each axis becomes two, of which the outer one stands still.
  Ints shape;
  Ints strides;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    shape.insert(shape.end(), {call[1].int_at(axis), x.shape()[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
  }
  return {strided_copy(call.session(), x, shape, strides).reshaped(call.output_shape())};
}

}  // namespace

extern const Kernel tile_kernel = kernel_of<Tile, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
