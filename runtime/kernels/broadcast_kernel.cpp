#include "ir/layers/reshaping.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Broadcast& /*layer*/, const Call& call) {
  return {broadcast_to(call.session(), call[0], call.output_shape())};
}

}  // namespace

extern const Kernel broadcast_kernel = kernel_of<Broadcast, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
