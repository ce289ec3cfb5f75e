#pragma once

#include <functional>
#include <vector>
#include "ir/builder.hpp"

namespace onnx2ir {

// The operations that OpenVINO calls ExperimentalDetectron, for one image. A box is the corners x, y, x, y, and a list
// of boxes is filled up with zeros.

/// (the image's height, width and scale, anchors [H * W * A, 4], offsets [A * 4, H, W], scores [A, H, W])
/// -> boxes [post_nms_count, 4] and their scores.
struct DetectronProposals {
  static constexpr std::string_view kName = "DetectronProposals";
  float min_size = 0;
  float nms_threshold = 0.7F;
  std::int64_t pre_nms_count = 1000;
  std::int64_t post_nms_count = 1000;

  auto fields() const { return std::tie(min_size, nms_threshold, pre_nms_count, post_nms_count); }
  Types infer(const Operands& in) const;
};

/// (boxes [R, 4], offsets [R, classes * 4], scores [R, classes], the image's description, which is not used)
/// -> boxes [most_detections, 4], their i32 classes and their scores. Class 0 is the background.
struct DetectronDetections {
  static constexpr std::string_view kName = "DetectronDetections";
  float score_threshold = 0.05F;
  float nms_threshold = 0.5F;
  /// The logarithm of the factor by which a box may grow at most.
  float max_growth = 4.135166556742356F;
  std::int64_t classes = 81;
  std::int64_t most_per_class = 2000;
  std::int64_t most_detections = 100;
  /// Divide the offsets.
  std::vector<float> offset_weights{10, 10, 5, 5};

  auto fields() const {
    return std::tie(score_threshold, nms_threshold, max_growth, classes, most_per_class, most_detections,
                    offset_weights);
  }
  Types infer(const Operands& in) const;
};

/// One of the five operations as a file describes it, whatever the file's format.
struct DetectronOperation {
  /// What follows "ExperimentalDetectron" in its name.
  std::string_view kind;
  /// An attribute's numbers, or else those given.
  std::function<std::vector<float>(std::string_view name, std::vector<float> otherwise)> attribute;
};

inline constexpr std::string_view kDetectronPrefix = "ExperimentalDetectron";

/// Adds one of the two layers above, or the ordinary layers that compute the other three operations.
Values add_detectron(Builder& b, const DetectronOperation& operation, const Values& inputs);

}  // namespace onnx2ir
