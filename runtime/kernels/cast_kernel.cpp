#include "ir/layers/elementwise.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Cast& layer, const Call& call) { return {convert(call.session(), call[0], layer.to)}; }

}  // namespace

extern const Kernel cast_kernel = kernel_of<Cast, compute>(Elements::any);

}  // namespace onnx2ir::runtime
