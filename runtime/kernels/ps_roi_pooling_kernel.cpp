#include <algorithm>
#include <cmath>

#include "ir/layers/regions.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

std::pair<std::int64_t, std::int64_t> bin(const PsRoiPooling& layer, float low, float high, std::int64_t index,
                                          std::int64_t size) {
  const float first = std::round(low) * layer.spatial_scale;
  const float length =
      std::max((std::round(high) + 1) * layer.spatial_scale - first, 0.1F) / static_cast<float>(layer.size);
  return Plane::within(std::floor(static_cast<float>(index) * length + first),
                       std::ceil(static_cast<float>(index + 1) * length + first), size);
}

float average(const PsRoiPooling& layer, const Plane& plane, const Box& box, std::int64_t cell) {
  const auto [top, bottom] = bin(layer, box.top, box.bottom, cell / layer.size, plane.height);
  const auto [left, right] = bin(layer, box.left, box.right, cell % layer.size, plane.width);
  if (top >= bottom || left >= right) return 0;
  float total = 0;
  for (std::int64_t y = top; y < bottom; ++y) {
    for (std::int64_t x = left; x < right; ++x) total += plane.values[y * plane.width + x];
  }
  return total / static_cast<float>((bottom - top) * (right - left));
}

Box part_of(const PsRoiPooling& layer, const Box& box, std::int64_t part) {
  const auto edge = [scale = layer.spatial_scale](float low, float high, std::int64_t index, std::int64_t count) {
    return low * scale + static_cast<float>(index) * ((high * scale - low * scale) / static_cast<float>(count));
  };
  const std::int64_t row = part / layer.bins_x;
  const std::int64_t column = part % layer.bins_x;
  return {edge(box.left, box.right, column, layer.bins_x), edge(box.top, box.bottom, row, layer.bins_y),
          edge(box.left, box.right, column + 1, layer.bins_x), edge(box.top, box.bottom, row + 1, layer.bins_y)};
}

Tensors compute(const PsRoiPooling& layer, const Call& call) {
  Tensor y = call.session().allocate_zeros(ElementType::f32, call.output_shape());
  auto out = y.writable<float>().begin();
  const std::int64_t cells = layer.size * layer.size;
  for (const auto& [image, box] : listed_regions(call[1], call[0])) {
    for (std::int64_t at = 0; at < layer.channels * cells; ++at, ++out) {
      const std::int64_t cell = at % cells;
      if (!layer.bilinear) {
        *out = average(layer, plane_of(call[0], image, at), box, cell);
        continue;
      }
      const std::int64_t parts = layer.bins_x * layer.bins_y;
      for (std::int64_t part = 0; part < parts; ++part) {
        const Plane plane = plane_of(call[0], image, part * layer.channels + at / cells);
        *out += plane.sample(part_of(layer, box, part), cell / layer.size, layer.size, cell % layer.size, layer.size);
      }
      *out /= static_cast<float>(parts);
    }
  }
  return {y};
}

}  // namespace

extern const Kernel ps_roi_pooling_kernel = kernel_of<PsRoiPooling, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
