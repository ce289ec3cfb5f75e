// The operators that OpenVINO defined for ONNX, in domain org.openvinotoolkit, and the one that it takes from MMDeploy.

#include <algorithm>
#include <array>

#include "ir/layers/detection.hpp"
#include "ir/layers/detectron.hpp"
#include "ir/layers/fake_quantize.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/selection.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// These operators have no schema, so exporters write a number or a list, of integers or floats, as they please.
std::vector<float> numbers(const OnnxNode& node, std::string_view name) {
  node.ignore(name);
  const auto& attributes = node.source().attributes;
  const auto found = std::ranges::find(attributes, name, &frontend::Attribute::name);
  if (found == attributes.end()) return {};
  if (const auto* one = std::get_if<float>(&found->value)) return {*one};
  if (const auto* one = std::get_if<std::int64_t>(&found->value)) return {static_cast<float>(*one)};
  const auto* whole = std::get_if<Ints>(&found->value);
  if (whole == nullptr) return node.required<std::vector<float>>(name);
  std::vector<float> values(whole->size());
  std::ranges::transform(*whole, values.begin(), [](std::int64_t value) { return static_cast<float>(value); });
  return values;
}

float number(const OnnxNode& node, std::string_view name, float fallback) {
  const std::vector<float> values = numbers(node, name);
  return values.empty() ? fallback : values.front();
}

std::int64_t integer(const OnnxNode& node, std::string_view name, std::int64_t fallback) {
  return Tensor::scalar(ElementType::i64, number(node, name, static_cast<float>(fallback))).int_at(0);
}

Values priors(Builder& b, const OnnxNode& node, Op layer) {
  const auto [grid, image] = node.inputs<2>();
  require(grid.rank() == 4 && image.rank() == 4, "needs a feature map and an image, but has {} and {}", grid.shape(),
          image.shape());
  return {b.unsqueeze(b.emit(std::move(layer), {grid, image}), {0})};
}

Values prior_box(Builder& b, const OnnxNode& node) {
  for (const char* name : {"img_size", "img_h", "img_w", "step_h", "step_w"}) {
    require(number(node, name, 0) == 0, "attribute '{}' is not supported", name);
  }
  return priors(b, node,
                PriorBox{.min_sizes = numbers(node, "min_size"),
                         .max_sizes = numbers(node, "max_size"),
                         .aspect_ratios = numbers(node, "aspect_ratio"),
                         .fixed_sizes = numbers(node, "fixed_size"),
                         .fixed_ratios = numbers(node, "fixed_ratio"),
                         .densities = numbers(node, "density"),
                         .variances = numbers(node, "variance"),
                         .step = number(node, "step", 0),
                         .offset = number(node, "offset", 0),
                         .flip = node.flag("flip"),
                         .clip = node.flag("clip"),
                         .scale_all_sizes = node.flag("scale_all_sizes", true),
                         .max_size_first = node.flag("min_max_aspect_ratios_order", true)});
}

Values prior_box_clustered(Builder& b, const OnnxNode& node) {
  for (const char* name : {"img_size", "img_h", "img_w"})
    require(number(node, name, 0) == 0, "attribute '{}' is not supported", name);
  node.ignore("flip");
  const auto step = [&node](std::string_view name) {
    const float both = number(node, "step", 0);
    return number(node, name, 0) != 0 ? number(node, name, 0) : both;
  };
  std::vector<float> variances = numbers(node, "variance");
  if (variances.size() <= 1) variances.assign(4, number(node, "variance", 0.1F));
  return priors(b, node,
                PriorBoxClustered{numbers(node, "width"), numbers(node, "height"), std::move(variances), step("step_w"),
                                  step("step_h"), number(node, "offset", 0), node.flag("clip")});
}

bool has_center_size(const OnnxNode& node) {
  return node.choice<bool>("code_type", {{"CORNER", false},
                                         {"CENTER_SIZE", true},
                                         {"caffe.PriorBoxParameter.CORNER", false},
                                         {"caffe.PriorBoxParameter.CENTER_SIZE", true}});
}

/// Model Optimizer's default for `normalized` was true and its successor's is false, so the shapes decide.
bool has_normalized_priors(const OnnxNode& node, Value offsets, Value priors) {
  const Dim in_pixels =
      priors.dim(-1) / 5 * 4 * (node.flag("share_location", true) ? 1 : integer(node, "num_classes", 1));
  return node.flag("normalized", !(offsets.dim(1) == in_pixels));
}

Values detection_output(Builder& b, const OnnxNode& node) {
  auto [offsets, scores, priors] = node.inputs<3>();
  if (offsets.rank() > 2) offsets = b.flatten(offsets, 1);
  if (scores.rank() > 2) scores = b.flatten(scores, 1);
  require(number(node, "eta", 1) == 1 || number(node, "eta", 1) == 0, "an adaptive threshold, 'eta', is not supported");
  for (const char* name : {"objectness_score", "visualize", "visualize_threshold"}) node.ignore(name);
  const DetectionOutput layer{.background_label = integer(node, "background_label_id", 0),
                              .top_k = integer(node, "top_k", -1),
                              .keep_top_k = integer(node, "keep_top_k", -1),
                              .nms_threshold = node.required<float>("nms_threshold"),
                              .confidence_threshold = number(node, "confidence_threshold", 0),
                              .center_size = has_center_size(node),
                              .share_location = node.flag("share_location", true),
                              .variance_encoded_in_target = node.flag("variance_encoded_in_target"),
                              .clip_before_nms = node.flag("clip_before_nms", node.flag("clip")),
                              .clip_after_nms = node.flag("clip_after_nms"),
                              .decrease_label_id = node.flag("decrease_label_id"),
                              .normalized = has_normalized_priors(node, offsets, priors),
                              .input_height = integer(node, "input_height", 1),
                              .input_width = integer(node, "input_width", 1)};
  const Value detections = b.emit(layer, {offsets, scores, priors});
  const std::int64_t classes = integer(node, "num_classes", 0);
  require(classes == 0 || scores.dim(1).may_equal(priors.dim(2) / layer.prior_size() * classes),
          "scores {} do not suit {} classes", scores.shape(), classes);
  return {detections};
}

Values fake_quantize(Builder& b, const OnnxNode& node) {
  return {b.emit(FakeQuantize{node.required<std::int64_t>("levels")}, node.all_inputs())};
}

/// Caffe's L2 normalisation, over the channels or over each whole sample.
Values normalize(Builder& b, const OnnxNode& node) {
  const auto [x, scale] = node.inputs<2>();
  node.ignore("channel_shared");  // The scale's shape tells.
  const Ints axes = index_range(1, node.flag("across_spatial") ? x.rank() : 2);
  const Value length = b.sqrt(b.add(b.reduce(Reduce::Operation::sum, b.mul(x, x), axes), node.number("eps", 0)));
  return {b.mul(b.div(x, length), b.along_axis(b.reshape(scale, Ints{-1}), 1, x.rank()))};
}

Values openvino_group_norm(Builder& b, const OnnxNode& node) {
  const auto [x, scale, shift] = node.inputs<3>();
  const Value groups = b.reshape(x, b.concat({b.dim(x, 0), b.list({node.required<std::int64_t>("num_groups"), -1})}));
  const Value y = b.reshape(b.emit(Mvn{{2}, node.number("eps", 1e-5F)}, {groups}), b.shape_of(x));
  return {b.emit(ScaleShift{}, {y, b.reshape(scale, Ints{-1}), b.reshape(shift, Ints{-1})})};
}

Values swish_with_beta(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Value beta = node.optional_input(1);
  if (!beta) return {b.emit(Activation{Activation::Function::swish, 1}, {x})};
  return {b.mul(x, b.apply(Activation::Function::sigmoid, b.mul(x, b.reshape(beta, Ints{}))))};
}

Values detectron(Builder& b, const OnnxNode& node) {
  // OpenVINO takes no notice of these.
  for (const char* name : {"distribute_rois_between_levels", "preserve_rois_order", "image_id"}) node.ignore(name);
  const auto attribute = [&node](std::string_view name, std::vector<float> otherwise) {
    std::vector<float> given = numbers(node, name);
    return given.empty() ? std::move(otherwise) : std::move(given);
  };
  return add_detectron(b, {std::string_view(node.source().op_type).substr(kDetectronPrefix.size()), attribute},
                       node.all_inputs());
}

Values rotated_suppression(Builder& b, const OnnxNode& node) {
  const auto threshold = [&](std::string_view name) { return b.scalar(ElementType::f32, node.required<float>(name)); };
  const auto [boxes, scores] = node.inputs<2>();
  return {b.emit(NonMaxSuppression{.rotated = true}, {boxes, scores, b.reshape(b.dim(boxes, 1), Ints{}),
                                                      threshold("iou_threshold"), threshold("score_threshold")})};
}

}  // namespace

std::span<const Row> openvino_rows() {
  static constexpr std::array kRows{
      Row{"org.openvinotoolkit.DetectionOutput", {1}, detection_output, "DetectionOutput"},
      Row{"org.openvinotoolkit.FakeQuantize", {1}, fake_quantize, "FakeQuantize"},
      Row{"org.openvinotoolkit.GroupNorm", {1}, openvino_group_norm, "MVN, ScaleShift"},
      Row{"org.openvinotoolkit.Normalize", {1}, normalize, "Reduce, Eltwise", "Pooling, Power, Eltwise"},
      Row{"org.openvinotoolkit.PriorBox", {1}, prior_box, "PriorBox"},
      Row{"org.openvinotoolkit.PriorBoxClustered", {1}, prior_box_clustered, "PriorBoxClustered"},
      Row{"org.openvinotoolkit.Swish", {1}, swish_with_beta, "Activation", "Activation, Eltwise"},
      Row{"org.openvinotoolkit.ExperimentalDetectronDetectionOutput", {1}, detectron, "DetectronDetections"},
      Row{"org.openvinotoolkit.ExperimentalDetectronGenerateProposalsSingleImage",
          {1},
          detectron,
          "DetectronProposals"},
      Row{"org.openvinotoolkit.ExperimentalDetectronPriorGridGenerator", {1}, detectron, "Range, Eltwise"},
      Row{"org.openvinotoolkit.ExperimentalDetectronROIFeatureExtractor", {1}, detectron, "RoiAlign, Select"},
      Row{"org.openvinotoolkit.ExperimentalDetectronTopKROIs", {1}, detectron, "TopK, Gather"},
      Row{"mmdeploy.NMSRotated", {1}, rotated_suppression, "NonMaxSuppression"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
