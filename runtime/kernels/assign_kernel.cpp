#include "ir/layers/state.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Assign& layer, const Call& call) {
  return {call.session().variables[layer.variable.id] = call[0]};
}

}  // namespace

extern const Kernel assign_kernel = kernel_of<Assign, compute>(Elements::any);

}  // namespace onnx2ir::runtime
