#include "runtime/helpers/indexing.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const GatherND& layer, const Call& call) {
  const Ints& shape = call[0].shape();
  const std::size_t indexed = layer.batch_axes + call[1].shape().back();
  const Tensor slices = call[0].reshaped({size_between(shape, 0, indexed), size_between(shape, indexed, shape.size())});
  return {
      taken(call.session(), slices, 0, slice_places(shape, call[1], layer.batch_axes)).reshaped(call.output_shape())};
}

}  // namespace

extern const Kernel gather_nd_kernel = kernel_of<GatherND, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
