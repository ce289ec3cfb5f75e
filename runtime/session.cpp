#include "runtime/session.hpp"

#include <algorithm>

namespace onnx2ir::runtime {

Tensor Session::allocate(ElementType element, Ints shape) {
  // The system's allocator is as good for anything smaller.
  constexpr std::size_t kSmallestPooled = 4096;
  const std::size_t size = byte_size(element, shape);
  return {element, std::move(shape),
          pool && size >= kSmallestPooled ? pool->take(size) : std::make_shared<Buffer>(size)};
}

Tensor Session::allocate_zeros(ElementType element, Ints shape) {
  Tensor tensor = allocate(element, std::move(shape));
  std::ranges::fill(tensor.writable<std::byte>(), std::byte{});
  return tensor;
}

}  // namespace onnx2ir::runtime
