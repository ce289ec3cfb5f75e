#include "ir/layers/control.hpp"
#include "runtime/executor.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const If& layer, const Call& call) {
  const Executor branch(call[0].int_at(0) != 0 ? *layer.then_body : *layer.else_body);
  return branch.run(call.session(), {call.inputs().begin() + 1, call.inputs().end()});
}

}  // namespace

extern const Kernel if_kernel = kernel_of<If, compute>(Elements::any);

}  // namespace onnx2ir::runtime
