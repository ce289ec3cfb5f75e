#include "ir/layers/detectron.hpp"
#include <cmath>
#include "ir/layers/sampling.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir {
namespace {

using enum ElementType;

float number(const DetectronOperation& operation, std::string_view name, double otherwise) {
  const std::vector<float> given = operation.attribute(name, {static_cast<float>(otherwise)});
  require(given.size() == 1, "attribute '{}' must be one number", name);
  return given.front();
}

std::int64_t integer(const DetectronOperation& operation, std::string_view name, std::int64_t otherwise) {
  return Tensor::scalar(i64, number(operation, name, static_cast<double>(otherwise))).int_at(0);
}

DetectronProposals proposals(const DetectronOperation& operation) {
  const DetectronProposals usual;
  return {number(operation, "min_size", usual.min_size), number(operation, "nms_threshold", usual.nms_threshold),
          integer(operation, "pre_nms_count", usual.pre_nms_count),
          integer(operation, "post_nms_count", usual.post_nms_count)};
}

DetectronDetections detections(const DetectronOperation& operation) {
  const DetectronDetections usual;
  // OpenVINO reads it, and computes the same either way.
  number(operation, "class_agnostic_box_regression", 0);
  return {number(operation, "score_threshold", usual.score_threshold),
          number(operation, "nms_threshold", usual.nms_threshold),
          number(operation, "max_delta_log_wh", usual.max_growth),
          integer(operation, "num_classes", usual.classes),
          integer(operation, "post_nms_count", usual.most_per_class),
          integer(operation, "max_detections_per_image", usual.most_detections),
          operation.attribute("deltas_weights", usual.offset_weights)};
}

/// The priors, moved to the centre of each cell of a feature map.
Value prior_grid(Builder& b, const DetectronOperation& operation, Value priors, Value features, Value image) {
  const auto centres = [&](std::int64_t axis, std::string_view size_name, std::string_view stride_name) {
    const std::int64_t size = integer(operation, size_name, 0);
    require(size == 0 || features.dim(axis) == size, "attribute '{}' is not the size of the feature map", size_name);
    const Value cells = b.dim(features, axis);
    const Value places = b.add(b.cast(b.iota(cells), f32), 0.5);
    const float stride = number(operation, stride_name, 0);
    return stride != 0 ? b.mul(places, stride)
                       : b.mul(places, b.div(b.cast(b.dim(image, axis), f32), b.cast(cells, f32)));
  };
  const Value x = b.mul(b.along_axis(centres(3, "w", "stride_x"), 1, 4), b.floats({1, 0, 1, 0}));
  const Value y = b.mul(b.along_axis(centres(2, "h", "stride_y"), 0, 4), b.floats({0, 1, 0, 1}));
  const Value grid = b.add(b.cast(b.add(x, y), priors.element()), priors);
  return integer(operation, "flatten", 1) != 0 ? b.reshape(grid, Ints{-1, 4}) : grid;
}

Value best_boxes(Builder& b, std::int64_t most, Value boxes, Value scores) {
  const Value count = b.min(b.dim(scores, 0), most);
  const Value best = b.gather(boxes, b.emit_all(TopK{0, false, true}, {scores, b.reshape(count, Ints{})})[1]);
  return b.emit(Pad{},
                {best, b.list({0, 0}), b.concat({b.sub(most, count), b.list({0})}), b.scalar(boxes.element(), 0)});
}

/// Each box is pooled from the level of the pyramid that suits its size. One without an area gives zeros.
Value pyramid_features(Builder& b, const DetectronOperation& operation, Value boxes, const Values& levels) {
  const std::vector<float> strides = operation.attribute("pyramid_scales", {4, 8, 16, 32, 64});
  require(strides.size() >= levels.size(), "pyramid_scales needs a number for each feature map");
  const std::int64_t size = integer(operation, "output_size", 7);
  const bool is_aligned = integer(operation, "aligned", 0) != 0;
  const Value images = b.filled(i64, 0, b.dim(boxes, 0));
  b.keep_precision();
  const Value sides = b.sub(b.slice(boxes, 1, 2, 4), b.slice(boxes, 1, 0, 2));
  const Value area = b.unsqueeze(b.mul(b.slice(sides, 1, 0, 1), b.slice(sides, 1, 1, 2)), {2, 3});
  // A side of 224 pixels belongs to level 2, and each doubling to the next.
  const Value relative_side = b.add(b.div(b.sqrt(b.max(area, 0)), 224), 1e-6);
  Value features;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const RoiAlign layer{size, size, integer(operation, "sampling_ratio", 2), 1 / strides[level]};
    const Value pooled = b.emit(layer, {levels[level], is_aligned ? b.sub(boxes, strides[level] / 2) : boxes, images});
    features = level == 0
                   ? b.select(b.less(0, area), pooled, 0)
                   : b.select(b.less(relative_side, std::ldexp(1.0, static_cast<int>(level) - 2)), features, pooled);
  }
  return features;
}

}  // namespace

Types DetectronProposals::infer(const Operands& in) const {
  in.expect_count(4);
  const Shape& scores = in.shape(3, 3);
  require(in.shape(0).element_count().may_equal(3), "the image's description {} is not three numbers", in.shape(0));
  require(in.shape(1).may_equal({scores.element_count(), 4}) &&
              in.shape(2).may_equal({scores[0] * 4, scores[1], scores[2]}),
          "anchors {} or offsets {} do not suit scores {}", in.shape(1), in.shape(2), scores);
  require(pre_nms_count > 0 && post_nms_count > 0, "pre_nms_count or post_nms_count is not positive");
  return {{in.float_element(), Shape{post_nms_count, 4}}, {in.float_element(), Shape{post_nms_count}}};
}

Types DetectronDetections::infer(const Operands& in) const {
  in.expect_count(4);
  const Dim count = in.shape(0, 2)[0];
  require(in.shape(0)[1].may_equal(4) && in.shape(1).may_equal({count, Dim(classes) * 4}) &&
              in.shape(2).may_equal({count, classes}),
          "boxes {}, offsets {} and scores {} do not suit {} classes", in.shape(0), in.shape(1), in.shape(2), classes);
  require(offset_weights.size() == 4 && most_detections > 0, "needs four deltas_weights, and room for a detection");
  const Shape list{most_detections};
  return {{in.float_element(), Shape{most_detections, 4}}, {i32, list}, {in.float_element(), list}};
}

Values add_detectron(Builder& b, const DetectronOperation& operation, const Values& inputs) {
  if (operation.kind == "GenerateProposalsSingleImage") return b.emit_all(proposals(operation), inputs);
  if (operation.kind == "DetectionOutput") return b.emit_all(detections(operation), inputs);
  const std::size_t least = operation.kind == "PriorGridGenerator" ? 3 : 2;
  require(inputs.size() >= least, "needs {} inputs, but has {}", least, inputs.size());
  if (operation.kind == "PriorGridGenerator") return {prior_grid(b, operation, inputs[0], inputs[1], inputs[2])};
  if (operation.kind == "TopKROIs") return {best_boxes(b, integer(operation, "max_rois", 1000), inputs[0], inputs[1])};
  require(operation.kind == "ROIFeatureExtractor", "the layer type is unknown");
  return {pyramid_features(b, operation, inputs[0], {inputs.begin() + 1, inputs.end()}), inputs[0]};
}

}  // namespace onnx2ir
