#pragma once

#include "ir/layers/convolution.hpp"

namespace onnx2ir {

/// (x [N, C, H, W], offsets [N, G * K * 2, H', W'], weights, optional mask [N, G * K, H', W']), for K kernel taps and
/// G offset groups. Each tap is moved down and right by its offsets, read bilinearly with zeros all around the image,
/// and multiplied by its mask.
struct DeformableConvolution {
  static constexpr std::string_view kName = "DeformableConvolution";
  Convolution convolution;
  std::int64_t offset_groups = 1;
  /// Instead, a tap outside the image is 0, and one beyond the centre of the last pixel takes that pixel.
  bool has_hard_border = false;

  static Traits traits() { return {.keeps_samples_apart = true, .further_samples = 0b1010}; }
  auto fields() const { return std::tie(convolution, offset_groups, has_hard_border); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
