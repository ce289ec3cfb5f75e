#pragma once

#include <cstdint>

#include "ir/layers/convolution.hpp"
#include "ir/op.hpp"

// Layers that have no relatives.
namespace onnx2ir {

/// (shape) -> f32 numbers from 0 up to, but not including, 1; others each time.
struct RandomUniform {
  static constexpr std::string_view kName = "RandomUniform";
  static constexpr bool kOpaque = true;
  /// Chooses the series of numbers; 0 for any.
  std::int64_t seed = 0;

  auto fields() const { return std::tie(seed); }
  static Types infer(const Operands& in);
};

/// (x [..., 2]): the discrete Fourier transform of complex numbers along `axis`. The inverse divides by the length.
struct Dft {
  static constexpr std::string_view kName = "DFT";
  std::size_t axis = 0;
  bool inverse = false;

  auto fields() const { return std::tie(axis, inverse); }
  Types infer(const Operands& in) const;
};

/// (x [N, C, H, W], offsets [N, G * K * 2, H', W'], weights, optional mask [N, G * K, H', W']), for K kernel taps and
/// G offset groups. Each tap is moved down and right by its offsets, read bilinearly with zeros all around the image,
/// and multiplied by its mask.
struct DeformableConvolution {
  static constexpr std::string_view kName = "DeformableConvolution";
  Convolution convolution;
  std::int64_t offset_groups = 1;

  auto fields() const { return std::tie(convolution, offset_groups); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
