#pragma once

#include <cstdint>
#include <vector>

#include "ir/op.hpp"

namespace onnx2ir {

/// (x), resized by `scales`; or (x, sizes) if there are none. Each list has one entry per axis in `axes`.
/// The terms are those of ONNX's Resize; samples beyond the border repeat it.
struct Resample {
  static constexpr std::string_view kName = "Resample";
  enum class Mode : std::uint8_t { nearest, linear, cubic };
  enum class Coordinates : std::uint8_t { half_pixel, pytorch_half_pixel, asymmetric, align_corners };
  enum class Rounding : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  Ints axes;
  /// The new size is floor(size * scale), and coordinates are divided by the scale itself.
  std::vector<float> scales;
  Mode mode = Mode::nearest;
  Coordinates coordinates = Coordinates::asymmetric;
  Rounding rounding = Rounding::floor;
  float cubic_coefficient = -0.75F;

  auto fields() const { return std::tie(axes, scales, mode, coordinates, rounding, cubic_coefficient); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
