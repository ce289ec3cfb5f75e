#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "ir/layers/fourier.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
void transform_frames(const Stft& layer, const Call& call, Tensor& y) {
  const std::span<const T> window = call[1].values<T>();
  Eigen::FFT<double> fft;
  std::vector<std::complex<double>> frame(window.size());
  std::vector<std::complex<double>> spectrum(window.size());
  T* out = y.writable<T>().data();
  for (std::int64_t sample = 0; sample < y.shape()[0]; ++sample) {
    for (std::int64_t index = 0; index < y.shape()[1]; ++index) {
      const std::span<const T> signal = call[0].values<T>().subspan(sample * call[0].shape()[1] + index * layer.step);
      for (std::size_t at = 0; at < window.size(); ++at) frame[at] = spectrum[at] = signal[at] * window[at];
      // Eigen needs at least two numbers.
      if (window.size() > 1) fft.fwd(spectrum.data(), frame.data(), std::ssize(frame));
      for (std::int64_t bin = 0; bin < y.shape()[2]; ++bin) {
        *out++ = static_cast<T>(spectrum[bin].real());
        *out++ = static_cast<T>(spectrum[bin].imag());
      }
    }
  }
}

Tensors compute(const Stft& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) { transform_frames<T>(layer, call, y); });
  return {y};
}

}  // namespace

extern const Kernel stft_kernel = kernel_of<Stft, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
