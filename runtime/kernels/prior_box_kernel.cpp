#include <cmath>

#include "ir/layers/detection.hpp"
#include "runtime/helpers/boxes.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// A box relative to the centre of its cell, in pixels.
struct Pattern {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;
  bool always_clipped = false;
};

Pattern with_ratio(float size, float ratio) { return {0, 0, size * std::sqrt(ratio), size / std::sqrt(ratio)}; }

/// Sizes and shifts are cut down to whole pixels, as OpenVINO does it.
void add_dense_boxes(const PriorBox& layer, std::size_t index, std::vector<Pattern>& patterns) {
  const float size = layer.fixed_sizes[index];
  const auto density = static_cast<int>(layer.densities[index]);
  const float shift = std::trunc(size / static_cast<float>(density));
  const float first = shift / 2 - std::trunc(size / 2);
  for (const float ratio : layer.fixed_ratios.empty() ? layer.distinct_ratios() : layer.fixed_ratios) {
    Pattern pattern = with_ratio(layer.fixed_ratios.empty() && ratio == 1 ? std::trunc(size) : size, ratio);
    pattern.always_clipped = true;
    for (int row = 0; row < density; ++row) {
      for (int column = 0; column < density; ++column) {
        pattern.x = first + static_cast<float>(column) * shift;
        pattern.y = first + static_cast<float>(row) * shift;
        patterns.push_back(pattern);
      }
    }
  }
}

std::vector<Pattern> cell_patterns(const PriorBox& layer, float unit) {
  std::vector<Pattern> patterns;
  for (std::size_t index = 0; index < layer.fixed_sizes.size(); ++index) add_dense_boxes(layer, index, patterns);
  const std::vector<float> ratios = layer.distinct_ratios();
  for (std::size_t index = 0; index < layer.min_sizes.size(); ++index) {
    const float size = layer.min_sizes[index] * unit;
    patterns.push_back(with_ratio(size, 1));
    const std::size_t after_first = patterns.size();
    if (layer.scale_all_sizes || index + 1 == layer.min_sizes.size()) {
      const float base = layer.scale_all_sizes ? size : layer.min_sizes.front() * unit;
      for (const float ratio : std::span(ratios).subspan(1)) patterns.push_back(with_ratio(base, ratio));
    }
    if (index >= layer.max_sizes.size()) continue;
    const auto place = static_cast<std::ptrdiff_t>(layer.max_size_first ? after_first : patterns.size());
    patterns.insert(patterns.begin() + place, with_ratio(std::sqrt(size * layer.max_sizes[index]), 1));
  }
  return patterns;
}

Tensors compute(const PriorBox& layer, const Call& call) {
  const auto [rows, columns] = grid_size(call[0]);
  const auto height = static_cast<float>(grid_size(call[1]).first);
  const auto width = static_cast<float>(grid_size(call[1]).second);
  const float unit = layer.scale_all_sizes ? 1 : height;
  const float step = !layer.scale_all_sizes && layer.step == -1 ? height / static_cast<float>(rows) : layer.step * unit;
  const auto centre = [&](std::int64_t cell, std::int64_t cells, float size) {
    const auto place = static_cast<float>(cell);
    return step == 0 ? (place + 0.5F) * (size / static_cast<float>(cells)) : (place + layer.offset) * step;
  };
  std::vector<Box> boxes;
  boxes.reserve(call.output_shape()[1] / 4);
  const std::vector<Pattern> patterns = cell_patterns(layer, unit);
  for (std::int64_t cell = 0; cell < rows * columns; ++cell) {
    const float x = centre(cell % columns, columns, width);
    const float y = centre(cell / columns, rows, height);
    for (const Pattern& pattern : patterns) {
      Box box = Box::around(x + pattern.x, y + pattern.y, pattern.width, pattern.height).relative_to(width, height);
      if (pattern.always_clipped)
        box = {std::fmax(box.left, 0.0F), std::fmax(box.top, 0.0F), std::fmin(box.right, 1.0F),
               std::fmin(box.bottom, 1.0F)};
      boxes.push_back(box);
    }
  }
  return {
      priors_tensor(call.session(), boxes, layer.variances.empty() ? std::vector{0.1F} : layer.variances, layer.clip)};
}

}  // namespace

extern const Kernel prior_box_kernel = kernel_of<PriorBox, compute>(Elements::any);

}  // namespace onnx2ir::runtime
