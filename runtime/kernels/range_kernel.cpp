#include "ir/layers/slicing.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Range& /*layer*/, const Call& call) {
  require(call.outputs()[0].element != ElementType::boolean, "is not defined on boolean");
  Tensor y = call.allocate_output();
  with_number(call[0].element(), [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    const auto start = static_cast<Wide>(call[0].values<T>().front());
    const auto step = static_cast<Wide>(call[2].values<T>().front());
    Wide count = 0;
    for (T& value : y.writable<T>()) value = static_cast<T>(start + step * count++);
  });
  return {y};
}

}  // namespace

extern const Kernel range_kernel = kernel_of<Range, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
