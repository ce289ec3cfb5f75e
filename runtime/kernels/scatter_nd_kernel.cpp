#include "runtime/helpers/indexing.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const ScatterND& layer, const Call& call) {
  return {scattered(call.session(), call[0], slice_places(call[0].shape(), call[1], 0), call[2], layer.combine)};
}

}  // namespace

extern const Kernel scatter_nd_kernel = kernel_of<ScatterND, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
