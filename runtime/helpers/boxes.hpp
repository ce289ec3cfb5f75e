#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <array>
#include "ir/tensor.hpp"
#include "runtime/session.hpp"

namespace onnx2ir::runtime {

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  static Box around(float x, float y, float width, float height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }
  /// From four numbers.
  static Box at(std::span<const float> corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

  /// With its centre shifted by two of the offsets, in units of its size, and its size multiplied by the exponentials
  /// of the other two, each at most `max_growth`. A far corner counts as a pixel.
  Box moved(const std::array<float, 4>& offsets, float max_growth) const;
  Box clipped(float width, float height) const;
  Box relative_to(float width, float height) const {
    return {left / width, top / height, right / width, bottom / height};
  }
  void store(std::span<float> corners) const;
};

/// Intersection over union. `border` is 1 where a far corner counts as a pixel of its box, else 0.
float overlap(const Box& a, const Box& b, float border = 0);

/// Puts the best scores first, the earlier of equals before the later and NaN last, and keeps at most `count`.
void keep_best(std::vector<std::size_t>& candidates, std::span<const float> scores, std::size_t count);

/// Of candidates that are best first, keeps at most `count` that no kept one overlaps by more than `threshold`.
void suppress(std::vector<std::size_t>& candidates, std::span<const Box> boxes, float threshold, float border,
              std::size_t count);

/// The height and width that a PriorBox's input stands for.
std::pair<std::int64_t, std::int64_t> grid_size(const Tensor& input);

/// f32 [2, 4 * boxes]: the corners, then the variances, of which there are one or four.
Tensor priors_tensor(Session& session, std::span<const Box> boxes, std::span<const float> variances, bool clip);

/// One channel of an image.
struct Plane {
  std::span<const float> values;
  std::int64_t height;
  std::int64_t width;

  /// The pixels from `first` up to, but not including, `last`, as far as they exist, as a pair of the same kind.
  static std::pair<std::int64_t, std::int64_t> within(float first, float last, std::int64_t size);
  /// Interpolates point (`row`, `column`) of a grid that spans `box`, whose corners are parts of the plane. 0 outside.
  float sample(const Box& box, std::int64_t row, std::int64_t rows, std::int64_t column, std::int64_t columns) const;
};

/// A list of regions [R, 5] up to the image number of -1 that ends it. Throws on an image that x [N, C, H, W] lacks.
std::vector<std::pair<std::size_t, Box>> listed_regions(const Tensor& regions, const Tensor& x);
Plane plane_of(const Tensor& x, std::size_t image, std::int64_t channel);

}  // namespace onnx2ir::runtime
