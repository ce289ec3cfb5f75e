#include <algorithm>

#include "ir/layers/slicing.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The element that appears at `place`, which may lie outside the axis; -1 for the constant.
std::int64_t source(Pad::Mode mode, std::int64_t place, std::int64_t size) {
  if (place >= 0 && place < size) return place;
  if (mode == Pad::Mode::constant) return -1;
  if (mode == Pad::Mode::edge || size == 1) return std::clamp<std::int64_t>(place, 0, size - 1);
  const std::int64_t repeated = mode == Pad::Mode::symmetric ? 1 : 0;
  const std::int64_t period = 2 * (size - 1 + repeated);
  const std::int64_t phase = (place % period + period) % period;
  return phase < size ? phase : period - repeated - phase;
}

Tensors compute(const Pad& layer, const Call& call) {
  const Ints shape = call.output_shape();
  Tensor y = call[0];
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t begin = call[1].int_at(axis);
    const std::int64_t size = y.shape()[axis];
    if (begin == 0 && shape[axis] == size) continue;
    const std::int64_t first = checked_multiply(begin, -1);
    Ints sources(shape[axis]);
    for (std::int64_t at = 0; at < shape[axis]; ++at) sources[at] = source(layer.mode, checked_add(first, at), size);
    y = taken(call.session(), y, axis, sources, &call[3]);
  }
  return {y};
}

}  // namespace

extern const Kernel pad_kernel = kernel_of<Pad, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
