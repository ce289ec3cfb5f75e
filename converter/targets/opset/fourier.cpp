#include <bit>
#include <cmath>
#include <numbers>

#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/fourier.hpp"

namespace onnx2ir::opset {
namespace {

/// Up to here OpenVINO's own sums are as accurate as single precision allows.
constexpr std::int64_t kLongestDirect = 32;
constexpr std::int64_t kLongestChirp = 1 << 22;

/// exp(sign * i * pi * k^2 / n) for each k, [n, 2].
Tensor chirp(ElementType element, std::int64_t n, double sign) {
  std::vector<double> parts;
  for (std::int64_t k = 0; k < n; ++k) {
    const double angle = sign * std::numbers::pi * static_cast<double>(k * k % (2 * n)) / static_cast<double>(n);
    parts.insert(parts.end(), {std::cos(angle), std::sin(angle)});
  }
  return Tensor::from_doubles(element, {n, 2}, parts);
}

/// x * (a + b i) = x * a + (x * i) * b.
Value complex_product(Builder& b, Value x, Value factors) {
  const Value swapped = b.gather(x, b.list({1, 0}), -1);
  const Value signs = b.constant(Tensor::from_ints(x.element(), {2}, Ints{-1, 1}));
  const Value by_real = b.mul(x, b.slice(factors, -1, 0, 1));
  return b.add(by_real, b.mul(swapped, b.mul(b.slice(factors, -1, 1, 2), signs)));
}

}  // namespace

/// Unless the length is a power of two, OpenVINO sums n^2 terms whose angles it has rounded to single precision.
/// Bluestein's algorithm turns the transform into a convolution with a chirp, which can have any greater length.
Values dft_by_convolution(Builder& b, const Layer& layer) {
  const auto* dft = layer.as<Dft>();
  if (dft == nullptr || !layer.input(0).shape()[dft->axis].is_static()) return {};
  const Value x = layer.input(0);
  const std::int64_t n = x.shape()[dft->axis].value();
  if (n <= kLongestDirect || n > kLongestChirp || std::has_single_bit(static_cast<std::uint64_t>(n))) return {};
  b.keep_precision();
  const auto length = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * n - 1)));
  const auto along_signal = [&](Value list) { return b.unsqueeze(list, index_range(1, x.rank() - 1 - dft->axis)); };

  const double sign = dft->inverse ? 1 : -1;
  const Value twist = along_signal(b.constant(chirp(x.element(), n, sign)));
  const Value half = b.constant(chirp(x.element(), n, -sign));
  const Value wrapped = b.concat({b.pad(half, {0, 0}, {length - 2 * n + 1, 0}), b.slice(half, 0, -1, 0, -1)});
  const Value filter = b.div(b.emit(Dft{0}, {wrapped}), dft->inverse ? n : 1);

  Ints padding(x.rank());
  padding[dft->axis] = length - n;
  const Value spectrum = b.emit(Dft{dft->axis}, {b.pad(complex_product(b, x, twist), Ints(x.rank()), padding)});
  const Value convolved = b.emit(Dft{dft->axis, true}, {complex_product(b, spectrum, along_signal(filter))});
  return {complex_product(b, b.slice(convolved, static_cast<std::int64_t>(dft->axis), 0, n), twist)};
}

Values transform_frames(Builder& b, const Layer& layer) {
  const auto* stft = layer.as<Stft>();
  if (stft == nullptr) return {};
  const Value window = layer.input(1);
  const Value frames = b.mul(frames_of(b, layer.input(0), b.list({stft->step}), b.dim(window, 0)), window);
  const Value spectra = b.emit(Dft{2}, {b.pad(b.unsqueeze(frames, {3}), {0, 0, 0, 0}, {0, 0, 0, 1})});
  return {b.slice(spectra, 2, 0, layer.output().dim(2).value())};
}

}  // namespace onnx2ir::opset
