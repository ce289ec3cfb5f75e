#include "ir/layers/reshaping.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Permute& layer, const Call& call) { return {permuted(call.session(), call[0], layer.order)}; }

}  // namespace

extern const Kernel permute_kernel = kernel_of<Permute, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
