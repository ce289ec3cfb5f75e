#include "ir/layers/gather.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Gather& layer, const Call& call) {
  const Ints places = checked_indices(call[1], call[0].shape()[layer.axis]);
  return {taken(call.session(), call[0], layer.axis, places).reshaped(call.output_shape())};
}

}  // namespace

extern const Kernel gather_kernel = kernel_of<Gather, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
