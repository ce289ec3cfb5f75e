#pragma once

#include <cstdint>
#include <vector>

#include "ir/layers/resample.hpp"
#include "ir/tensor.hpp"

namespace onnx2ir::runtime {

/// A pixel's share in a sample, along one axis.
struct Tap {
  std::int64_t pixel;
  double weight;
};

using Taps = std::vector<Tap>;

/// The weight that the linear or cubic filter gives a pixel within its reach.
inline double filter_weight(Resample::Mode mode, double distance, double cubic_coefficient) {
  if (mode == Resample::Mode::linear) return 1 - distance;
  const double a = cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

/// Samples each channel of one image of x [N, C, H, W]. The results go to `out`, `stride` elements apart.
template <class T>
void sample_channels(const Tensor& x, std::int64_t image, const Taps& rows, const Taps& columns, T* out,
                     std::int64_t stride) {
  const std::int64_t channels = x.shape()[1];
  const std::int64_t width = x.shape()[3];
  const std::int64_t area = x.shape()[2] * width;
  const T* plane = x.values<T>().data() + image * channels * area;
  for (std::int64_t channel = 0; channel < channels; ++channel, plane += area) {
    double total = 0;
    for (const Tap row : rows) {
      for (const Tap column : columns) total += row.weight * column.weight * plane[row.pixel * width + column.pixel];
    }
    out[channel * stride] = static_cast<T>(total);
  }
}

}  // namespace onnx2ir::runtime
