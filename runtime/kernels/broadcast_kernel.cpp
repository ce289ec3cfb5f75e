#include "ir/layers/reshaping.hpp"
#include "runtime/kernel.hpp"
#include "runtime/support/movement.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Broadcast& /*layer*/, const Call& call) { return {broadcast_to(call[0], call.output_shape())}; }

}  // namespace

extern const Kernel broadcast_kernel = kernel_of<Broadcast, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
