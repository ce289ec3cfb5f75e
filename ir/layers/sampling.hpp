#pragma once

#include <cstdint>

#include "ir/layers/resample.hpp"
#include "ir/op.hpp"

// Layers that interpolate an image at points that the model computes.
namespace onnx2ir {

/// (x [N, C, H, W], grid [N, h, w, 2]) -> [N, C, h, w]. The grid holds (x, y), with -1 and 1 at the image's edges.
struct GridSample {
  static constexpr std::string_view kName = "GridSample";
  enum class Padding : std::uint8_t { zeros, border, reflection };
  /// `nearest` rounds halves to even.
  Resample::Mode mode = Resample::Mode::linear;
  Padding padding = Padding::zeros;
  /// Whether the edges are the centres of the outer pixels, rather than their outer sides.
  bool align_corners = false;

  static Traits traits() { return {.keeps_samples_apart = true, .further_samples = 0b10}; }
  auto fields() const { return std::tie(mode, padding, align_corners); }
  static Types infer(const Operands& in);
};

/// (x [N, C, H, W], boxes [R, 4] as (x1, y1, x2, y2), the image of each box [R]) -> [R, C, height, width]:
/// the mean of a lattice of bilinear samples in each bin.
struct RoiAlign {
  static constexpr std::string_view kName = "RoiAlign";
  std::int64_t height = 1;
  std::int64_t width = 1;
  /// Per bin and axis; 0 for the bin's size, rounded up.
  std::int64_t samples = 0;
  /// From the boxes' units to pixels.
  float scale = 1;
  /// Shifts the boxes back by half a pixel. Otherwise they are at least one pixel large.
  bool half_pixel = false;

  auto fields() const { return std::tie(height, width, samples, scale, half_pixel); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
