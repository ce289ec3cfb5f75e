#include <algorithm>
#include <cmath>

#include "ir/layers/deformable.hpp"
#include "runtime/helpers/gemm.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
T bilinear(const T* plane, std::int64_t height, std::int64_t width, T y, T x, bool has_hard_border) {
  if (has_hard_border) {
    if (y < 0 || x < 0 || y >= static_cast<T>(height) || x >= static_cast<T>(width)) return 0;
    y = std::min(y, static_cast<T>(height - 1));
    x = std::min(x, static_cast<T>(width - 1));
  }
  const bool is_near = y > -1 && y < static_cast<T>(height) && x > -1 && x < static_cast<T>(width);
  if (!is_near) return 0;
  const auto top = static_cast<std::int64_t>(std::floor(y));
  const auto left = static_cast<std::int64_t>(std::floor(x));
  T sum = 0;
  for (std::int64_t row = std::max<std::int64_t>(top, 0); row < std::min(top + 2, height); ++row) {
    for (std::int64_t column = std::max<std::int64_t>(left, 0); column < std::min(left + 2, width); ++column) {
      const T share = (1 - std::abs(y - static_cast<T>(row))) * (1 - std::abs(x - static_cast<T>(column)));
      sum += share * plane[row * width + column];
    }
  }
  return sum;
}

/// Writes what each tap sees of one channel of one image, at every output position: [taps, positions].
template <class T>
void sample(const DeformableConvolution& layer, const Call& call, std::int64_t image, std::int64_t channel, T* out) {
  const Window& window = layer.convolution.window;
  const Ints& input = call[0].shape();
  const std::int64_t width = call[1].shape()[3];
  const std::int64_t positions = call[1].shape()[2] * width;
  const std::int64_t taps = element_count(window.kernel);
  const std::int64_t group = image * layer.offset_groups + channel / (input[1] / layer.offset_groups);
  const T* plane = call[0].values<T>().data() + (image * input[1] + channel) * input[2] * input[3];
  const auto place = [&window](std::size_t axis, std::int64_t position, std::int64_t tap) {
    return static_cast<T>(position * window.strides[axis] + tap * window.dilations[axis] - window.pads_begin[axis]);
  };
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    const std::int64_t first = (group * taps + tap) * positions;
    const T* offsets = call[1].values<T>().data() + 2 * first;
    const T* mask = call.optional(3) != nullptr ? call[3].values<T>().data() + first : nullptr;
    for (std::int64_t at = 0; at < positions; ++at) {
      const T y = place(0, at / width, tap / window.kernel[1]) + offsets[at];
      const T x = place(1, at % width, tap % window.kernel[1]) + offsets[positions + at];
      *out++ = bilinear(plane, input[2], input[3], y, x, layer.has_hard_border) * (mask != nullptr ? mask[at] : 1);
    }
  }
}

template <class T>
void convolve(const DeformableConvolution& layer, const Call& call, Tensor& y) {
  const std::int64_t groups = layer.convolution.groups;
  const std::int64_t channels = call[0].shape()[1] / groups;
  const std::int64_t filters = y.shape()[1] / groups;
  const std::int64_t taps = element_count(layer.convolution.window.kernel);
  const std::int64_t positions = y.shape()[2] * y.shape()[3];
  Tensor samples = call.session().allocate(y.element(), {channels, taps, positions});
  std::ranges::fill(y.writable<T>(), T{});
  for (std::int64_t image = 0; image < y.shape()[0]; ++image) {
    for (std::int64_t group = 0; group < groups; ++group) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        sample(layer, call, image, group * channels + channel,
               samples.writable<T>().data() + channel * taps * positions);
      }
      multiply_add<T>(call.session(),
                      {call[2].values<T>().data() + group * filters * channels * taps, filters, channels * taps},
                      {samples.values<T>().data(), channels * taps, positions},
                      y.writable<T>().data() + (image * groups + group) * filters * positions, positions);
    }
  }
}

Tensors compute(const DeformableConvolution& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) { convolve<T>(layer, call, y); });
  return {y};
}

}  // namespace

extern const Kernel deformable_convolution_kernel = kernel_of<DeformableConvolution, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
