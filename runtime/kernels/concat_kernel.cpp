#include "ir/layers/slicing.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Concat& layer, const Call& call) {
  return {concatenated(call.session(), call.inputs(), layer.axis)};
}

}  // namespace

extern const Kernel concat_kernel = kernel_of<Concat, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
