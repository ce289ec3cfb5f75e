#include "ir/layers/reshaping.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Unsqueeze& /*layer*/, const Call& call) { return {call[0].reshaped(call.output_shape())}; }

}  // namespace

extern const Kernel unsqueeze_kernel = kernel_of<Unsqueeze, compute>(Elements::any);

}  // namespace onnx2ir::runtime
