#pragma once

#include <cstdint>
#include <vector>

#include "ir/op.hpp"

namespace onnx2ir {

// The layers of Faster R-CNN and R-FCN. A region is an image number and the corners x, y, x, y.
// An image number of -1 ends a list of regions, and the rest pool to zeros.

/// (scores [N, 2 * A, H, W], offsets [N, 4 * A, H, W], the image's height, width and one or two scales)
/// -> regions [N * post_nms_count, 5], and their scores if `with_scores`. There are A = ratios * scales anchors.
struct Proposal {
  static constexpr std::string_view kName = "Proposal";

  std::int64_t base_size = 0;
  std::int64_t stride = 0;
  std::int64_t min_size = 0;
  std::int64_t pre_nms_count = 0;
  std::int64_t post_nms_count = 0;
  float nms_threshold = 0;
  std::vector<float> ratios;
  std::vector<float> scales;
  /// Divide the offsets.
  float coordinate_scale = 1;
  float size_scale = 1;
  bool clip_before_nms = true;
  bool clip_after_nms = false;
  bool normalize = false;
  /// TensorFlow's boxes rather than Caffe's: y comes before x, and a far corner is not counted as a pixel.
  bool tensorflow = false;
  bool with_scores = false;

  auto fields() const {
    return std::tie(base_size, stride, min_size, pre_nms_count, post_nms_count, nms_threshold, ratios, scales,
                    coordinate_scale, size_scale, clip_before_nms, clip_after_nms, normalize, tensorflow, with_scores);
  }
  Types infer(const Operands& in) const;
};

/// (x [N, C, H, W], regions [R, 5]) -> [R, C, height, width]: the maximum of each bin of each region.
struct RoiPooling {
  static constexpr std::string_view kName = "ROIPooling";

  std::int64_t height = 0;
  std::int64_t width = 0;
  float spatial_scale = 1;
  /// Samples a grid instead, in regions whose corners are parts of the image.
  bool bilinear = false;

  auto fields() const { return std::tie(height, width, spatial_scale, bilinear); }
  Types infer(const Operands& in) const;
};

/// (x [N, C, H, W], regions [R, 5]) -> [R, channels, size, size]: each bin is averaged over channels of its own.
struct PsRoiPooling {
  static constexpr std::string_view kName = "PSROIPooling";

  std::int64_t channels = 0;
  std::int64_t size = 1;
  float spatial_scale = 1;
  /// Instead samples a grid in each of `bins_y` by `bins_x` parts of the region, and averages the parts.
  bool bilinear = false;
  std::int64_t bins_x = 1;
  std::int64_t bins_y = 1;

  auto fields() const { return std::tie(channels, size, spatial_scale, bilinear, bins_x, bins_y); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
