#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "ir/layers/fourier.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

using Line = std::vector<std::complex<double>>;

template <class T>
void transform(const Dft& layer, const AxisLayout& layout, std::span<const T> in, std::span<T> out) {
  Eigen::FFT<double> fft;
  Line line(layout.size);
  Line result(layout.size);
  for (std::int64_t outer = 0; outer < layout.outer; ++outer) {
    for (std::int64_t inner = 0; inner < layout.inner; inner += 2) {
      for (std::int64_t at = 0; at < layout.size; ++at) {
        line[at] = {in[layout.offset(outer, at, inner)], in[layout.offset(outer, at, inner + 1)]};
      }
      if (layer.inverse) {
        fft.inv(result.data(), line.data(), layout.size);
      } else {
        fft.fwd(result.data(), line.data(), layout.size);
      }
      for (std::int64_t at = 0; at < layout.size; ++at) {
        out[layout.offset(outer, at, inner)] = static_cast<T>(result[at].real());
        out[layout.offset(outer, at, inner + 1)] = static_cast<T>(result[at].imag());
      }
    }
  }
}

Tensors compute(const Dft& layer, const Call& call) {
  const AxisLayout layout(call[0].shape(), layer.axis);
  // One number is its own transform, and Eigen needs at least two.
  if (layout.size == 1) return {call[0]};
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) { transform(layer, layout, call[0].values<T>(), y.writable<T>()); });
  return {y};
}

}  // namespace

extern const Kernel dft_kernel = kernel_of<Dft, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
