#include "ir/layers/recurrent.hpp"
#include "runtime/helpers/recurrence.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const RecurrentCell& layer, const Call& call) {
  return recurrent_step(call.session(), layer, call.inputs());
}

}  // namespace

extern const Kernel recurrent_cell_kernel = kernel_of<RecurrentCell, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
