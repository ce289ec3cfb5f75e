#include "runtime/helpers/indexing.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const ScatterElements& layer, const Call& call) {
  return {
      scattered(call.session(), call[0], element_places(call[0].shape(), call[1], layer.axis), call[2], layer.combine)};
}

}  // namespace

extern const Kernel scatter_elements_kernel = kernel_of<ScatterElements, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
