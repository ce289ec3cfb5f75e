#include "ir/layers/elementwise.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const Select& /*layer*/, const Call& call) {
  Tensor y = call.allocate_output();
  const auto strides = [&](std::size_t input) { return broadcast_strides(call[input].shape(), y.rank()); };
  Rows row(y.shape(), {strides(0), strides(1), strides(2)});
  with_bits(y.element(), [&]<class T>(T) {
    const std::uint8_t* const condition = call[0].values<std::uint8_t>().data();
    const T* const chosen = call[1].values<T>().data();
    const T* const otherwise = call[2].values<T>().data();
    for (T* out = y.writable<T>().data(); row; ++row) {
      for (std::int64_t at = 0; at < row.length(); ++at) {
        const auto place = [&](std::size_t input) { return row.offset(input) + at * row.step(input); };
        *out++ = condition[place(0)] != 0 ? chosen[place(1)] : otherwise[place(2)];
      }
    }
  });
  return {y};
}

}  // namespace

extern const Kernel select_kernel = kernel_of<Select, compute>(Elements::whole_bytes);

}  // namespace onnx2ir::runtime
