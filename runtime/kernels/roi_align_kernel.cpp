#include <algorithm>
#include <cmath>

#include "ir/layers/sampling.hpp"
#include "runtime/helpers/interpolation.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The taps of each bin along one axis. Samples more than a pixel outside the image count as zero.
std::vector<Taps> bin_taps(const RoiAlign& layer, double from, double to, std::int64_t bins, std::int64_t pixels) {
  constexpr float kMostSamples = 1 << 20;
  const float shift = layer.half_pixel ? 0.5F : 0;
  const float start = static_cast<float>(from) * layer.scale - shift;
  const float length = static_cast<float>(to) * layer.scale - shift - start;
  const float bin = (layer.half_pixel ? length : std::max(length, 1.F)) / static_cast<float>(bins);
  const float count = layer.samples > 0 ? static_cast<float>(layer.samples) : std::max(std::ceil(bin), 0.F);
  require(count <= kMostSamples, "a bin cannot have {} samples", count);
  const auto last = static_cast<double>(pixels - 1);
  std::vector<Taps> taps(bins);
  for (std::int64_t index = 0; index < bins && pixels > 0; ++index) {
    for (int sample = 0; sample < static_cast<int>(count); ++sample) {
      const double place = start + static_cast<float>(index) * bin + (static_cast<float>(sample) + 0.5F) * bin / count;
      if (const bool is_near = place >= -1 && place <= last + 1; !is_near) continue;
      const double inside = std::clamp(place, 0.0, last);
      const auto low = static_cast<std::int64_t>(inside);
      const double fraction = inside - std::floor(inside);
      taps[index].push_back({low, (1 - fraction) / count});
      taps[index].push_back({std::min(low + 1, pixels - 1), fraction / count});
    }
  }
  return taps;
}

Tensors compute(const RoiAlign& layer, const Call& call) {
  const Tensor& x = call[0];
  const std::vector<double> corners = call[1].to_doubles();
  Tensor y = call.allocate_output();
  const std::int64_t bins = layer.height * layer.width;
  with_float(x.element(), [&]<class T>(T) {
    for (std::int64_t box = 0; box < y.shape()[0]; ++box) {
      const std::int64_t image = checked_index(call[2].int_at(box), x.shape()[0]);
      const double* const corner = &corners[4 * box];
      const std::vector<Taps> columns = bin_taps(layer, corner[0], corner[2], layer.width, x.shape()[3]);
      const std::vector<Taps> rows = bin_taps(layer, corner[1], corner[3], layer.height, x.shape()[2]);
      T* const out = y.writable<T>().data() + box * y.shape()[1] * bins;
      for (std::int64_t bin = 0; bin < bins; ++bin) {
        sample_channels(x, image, rows[bin / layer.width], columns[bin % layer.width], out + bin, bins);
      }
    }
  });
  return {y};
}

}  // namespace

extern const Kernel roi_align_kernel = kernel_of<RoiAlign, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
