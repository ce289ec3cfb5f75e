#include <algorithm>
#include <cmath>

#include "ir/layers/regions.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The pixels of one of `count` bins between two corners, which both belong to the region.
std::pair<std::int64_t, std::int64_t> bin(float low, float high, std::int64_t index, std::int64_t count,
                                          std::int64_t size) {
  const float first = std::round(low);
  const float length = std::max(std::round(high) - first + 1, 1.0F);
  const auto edge = [&](std::int64_t at) { return static_cast<float>(at) * length / static_cast<float>(count); };
  return Plane::within(first + std::floor(edge(index)), first + std::ceil(edge(index + 1)), size);
}

float bin_maximum(const RoiPooling& layer, const Plane& plane, const Box& box, std::int64_t row, std::int64_t column) {
  const float scale = layer.spatial_scale;
  const auto [top, bottom] = bin(box.top * scale, box.bottom * scale, row, layer.height, plane.height);
  const auto [left, right] = bin(box.left * scale, box.right * scale, column, layer.width, plane.width);
  if (top >= bottom || left >= right) return 0;
  float largest = plane.values[top * plane.width + left];
  for (std::int64_t y = top; y < bottom; ++y) {
    largest = std::max(largest, std::ranges::max(plane.values.subspan(y * plane.width + left, right - left)));
  }
  return largest;
}

Tensors compute(const RoiPooling& layer, const Call& call) {
  Tensor y = call.session().allocate_zeros(ElementType::f32, call.output_shape());
  auto out = y.writable<float>().begin();
  for (const auto& [image, box] : listed_regions(call[1], call[0])) {
    for (std::int64_t channel = 0; channel < call[0].shape()[1]; ++channel) {
      const Plane plane = plane_of(call[0], image, channel);
      for (std::int64_t cell = 0; cell < layer.height * layer.width; ++cell) {
        const std::int64_t row = cell / layer.width;
        const std::int64_t column = cell % layer.width;
        *out++ = layer.bilinear ? plane.sample(box, row, layer.height, column, layer.width)
                                : bin_maximum(layer, plane, box, row, column);
      }
    }
  }
  return {y};
}

}  // namespace

extern const Kernel roi_pooling_kernel = kernel_of<RoiPooling, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
