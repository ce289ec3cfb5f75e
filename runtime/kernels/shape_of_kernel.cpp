#include "ir/layers/reshaping.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const ShapeOf& /*layer*/, const Call& call) { return {Tensor::list(call[0].shape())}; }

}  // namespace

extern const Kernel shape_of_kernel = kernel_of<ShapeOf, compute>(Elements::any);

}  // namespace onnx2ir::runtime
