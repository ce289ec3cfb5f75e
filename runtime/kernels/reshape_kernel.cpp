#include "ir/layers/reshaping.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Reshape& /*layer*/, const Call& call) { return {call[0].reshaped(call.output_shape())}; }

}  // namespace

extern const Kernel reshape_kernel = kernel_of<Reshape, compute>(Elements::any);

}  // namespace onnx2ir::runtime
