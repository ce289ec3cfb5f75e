#pragma once

#include <cstdint>
#include <vector>

#include "ir/op.hpp"

namespace onnx2ir {

/// (grid, image) -> f32 [2, 4 * boxes]: the corners of an SSD's default boxes for each cell, then their variances.
/// Each input is a tensor [N, C, H, W], of which only the size matters, or else the list H, W.
struct PriorBox {
  static constexpr std::string_view kName = "PriorBox";
  /// It is part of what the IR promises to hold, so it is not replaced by its result.
  static Traits traits() { return {.opaque = true}; }

  std::vector<float> min_sizes;
  std::vector<float> max_sizes;
  std::vector<float> aspect_ratios;
  /// Each fixed size is tiled `density` times along both axes of a cell, in each of the fixed ratios.
  std::vector<float> fixed_sizes;
  std::vector<float> fixed_ratios;
  std::vector<float> densities;
  /// None (0.1), one or four.
  std::vector<float> variances;
  /// 0 spreads the cells over the image.
  float step = 0;
  float offset = 0;
  bool flip = false;
  bool clip = false;
  /// False for MXNet's boxes: only the first size takes the ratios, and sizes and step are parts of the image's height.
  bool scale_all_sizes = true;
  /// Whether the box for a max size comes before those for the ratios.
  bool max_size_first = true;

  /// 1, then each new aspect ratio, followed by its inverse if `flip`.
  std::vector<float> distinct_ratios() const;
  std::int64_t boxes_per_cell() const;

  auto fields() const {
    return std::tie(min_sizes, max_sizes, aspect_ratios, fixed_sizes, fixed_ratios, densities, variances, step, offset,
                    flip, clip, scale_all_sizes, max_size_first);
  }
  Types infer(const Operands& in) const;
};

/// Like PriorBox, with each box's size given outright.
struct PriorBoxClustered {
  static constexpr std::string_view kName = "PriorBoxClustered";
  static Traits traits() { return {.opaque = true}; }

  std::vector<float> widths;
  std::vector<float> heights;
  /// Four.
  std::vector<float> variances;
  /// If both are 0, the cells are spread over the image.
  float step_width = 0;
  float step_height = 0;
  float offset = 0;
  bool clip = false;

  auto fields() const { return std::tie(widths, heights, variances, step_width, step_height, offset, clip); }
  Types infer(const Operands& in) const;
};

/// (offsets [N, P * 4], scores [N, P * classes], priors [1 or N, 2 or 1, P * 4]) -> [1, 1, rows, 7]: an SSD's boxes
/// after non-maximum suppression. A row is image, label, score and corners; an image of -1 ends the list.
struct DetectionOutput {
  static constexpr std::string_view kName = "DetectionOutput";

  /// -1 for none.
  std::int64_t background_label = 0;
  /// The most boxes for each class before suppression, and for each image after it; -1 for all.
  std::int64_t top_k = -1;
  std::int64_t keep_top_k = -1;
  float nms_threshold = 0;
  float confidence_threshold = 0;
  /// Offsets move a box's centre and size, not its corners.
  bool center_size = false;
  /// If false, each class has offsets of its own.
  bool share_location = true;
  bool variance_encoded_in_target = false;
  bool clip_before_nms = false;
  bool clip_after_nms = false;
  /// MXNet's way: a prior counts for its best class alone, and labels start after the background.
  bool decrease_label_id = false;
  /// If false, a prior is an image number and four corners in pixels of an image of this size.
  bool normalized = true;
  std::int64_t input_height = 1;
  std::int64_t input_width = 1;

  std::int64_t prior_size() const { return normalized ? 4 : 5; }

  auto fields() const {
    return std::tie(background_label, top_k, keep_top_k, nms_threshold, confidence_threshold, center_size,
                    share_location, variance_encoded_in_target, clip_before_nms, clip_after_nms, decrease_label_id,
                    normalized, input_height, input_width);
  }
  Types infer(const Operands& in) const;
};

/// (x [N, regions * (coords + 1 + classes), H, W]): YOLO's activations of centres, objectness and classes.
struct RegionYolo {
  static constexpr std::string_view kName = "RegionYolo";

  std::int64_t classes = 0;
  std::int64_t coords = 4;
  std::int64_t num = 0;
  /// YOLO v2: `num` regions, a softmax over the classes, and the axes from `axis` to `end_axis` flattened.
  /// Otherwise there is a region for each entry of `mask`, and each class gets a sigmoid.
  bool do_softmax = true;
  Ints mask;
  std::int64_t axis = 1;
  std::int64_t end_axis = 3;
  /// Not used here: applications read them from the file.
  std::vector<float> anchors;

  std::int64_t region_count() const { return do_softmax ? num : std::ssize(mask); }

  auto fields() const { return std::tie(classes, coords, num, do_softmax, mask, axis, end_axis, anchors); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
