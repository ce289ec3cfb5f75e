#include <algorithm>
#include <cmath>

#include "ir/layers/sampling.hpp"
#include "runtime/helpers/interpolation.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The pixel that stands for a place which may lie outside. It still does where there is none.
double padded(const GridSample& layer, double place, double size) {
  if (layer.padding == GridSample::Padding::border) return std::min(std::max(place, 0.0), size - 1);
  if (layer.padding == GridSample::Padding::zeros) return place;
  const double mirror = layer.align_corners ? 2 * size - 2 : 2 * size - 1;
  const double period = layer.align_corners ? std::max(mirror, 1.0) : mirror + 1;
  const double phase = place - period * std::floor(place / period);
  return std::min(phase, mirror - phase);
}

void find_taps(const GridSample& layer, double coordinate, std::int64_t pixels, Taps& taps) {
  constexpr double kCubicCoefficient = -0.75;
  const auto size = static_cast<double>(pixels);
  // In single precision, so that ties fall as in ONNX Runtime.
  const auto shifted = static_cast<float>(coordinate + 1);
  const auto length = static_cast<float>(pixels);
  const double centre = layer.align_corners ? shifted / 2 * (length - 1) : (shifted * length - 1) / 2;
  const auto add = [&](double place, double weight) {
    const double pixel = padded(layer, place, size);
    if (pixel >= 0 && pixel < size) taps.push_back({static_cast<std::int64_t>(pixel), weight});
  };
  taps.clear();
  if (layer.mode == Resample::Mode::nearest) {
    add(std::nearbyint(centre), 1);
    return;
  }
  const int reach = layer.mode == Resample::Mode::cubic ? 2 : 1;
  for (int offset = 1 - reach; offset <= reach; ++offset) {
    const double place = std::floor(centre) + offset;
    add(place, filter_weight(layer.mode, std::fabs(place - centre), kCubicCoefficient));
  }
}

Tensors compute(const GridSample& layer, const Call& call) {
  const Tensor& x = call[0];
  const std::vector<double> grid = call[1].to_doubles();
  Tensor y = call.allocate_output();
  const std::int64_t points = y.shape()[2] * y.shape()[3];
  Taps rows;
  Taps columns;
  with_float(x.element(), [&]<class T>(T) {
    for (std::int64_t point = 0; point < y.shape()[0] * points; ++point) {
      find_taps(layer, grid[2 * point], x.shape()[3], columns);
      find_taps(layer, grid[2 * point + 1], x.shape()[2], rows);
      const std::int64_t image = point / points;
      T* const out = y.writable<T>().data() + image * y.shape()[1] * points + point % points;
      sample_channels(x, image, rows, columns, out, points);
    }
  });
  return {y};
}

}  // namespace

extern const Kernel grid_sample_kernel = kernel_of<GridSample, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
