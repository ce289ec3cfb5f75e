#include "ir/layers/slicing.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Split& layer, const Call& call) {
  Tensors pieces;
  std::int64_t first = 0;
  for (const std::int64_t size : call[1].to_ints()) {
    pieces.push_back(sliced(call.session(), call[0], layer.axis, first, size));
    first += size;
  }
  return pieces;
}

}  // namespace

extern const Kernel split_kernel = kernel_of<Split, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
