#include "runtime/helpers/indexing.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const GatherElements& layer, const Call& call) {
  const Tensor flat = call[0].reshaped({element_count(call[0].shape())});
  return {taken(call.session(), flat, 0, element_places(call[0].shape(), call[1], layer.axis))
              .reshaped(call.output_shape())};
}

}  // namespace

extern const Kernel gather_elements_kernel = kernel_of<GatherElements, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
