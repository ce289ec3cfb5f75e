#include "ir/layers/state.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const ReadValue& layer, const Call& call) {
  const auto assigned = call.session().variables.find(layer.variable.id);
  return {assigned == call.session().variables.end() ? call[0] : assigned->second};
}

}  // namespace

extern const Kernel read_value_kernel = kernel_of<ReadValue, compute>(Elements::any);

}  // namespace onnx2ir::runtime
