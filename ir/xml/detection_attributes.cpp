#include "ir/xml/detection_attributes.hpp"

#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

constexpr std::string_view kCenterSize = "caffe.PriorBoxParameter.CENTER_SIZE";
constexpr std::string_view kCorner = "caffe.PriorBoxParameter.CORNER";

/// Whether an attribute that has two values, in any case, has the one that is not its default.
bool chooses(const NetAttributes& data, std::string_view key, std::string_view other, std::string_view usual) {
  const std::string given = lower_case(data.text(key, usual));
  if (given != lower_case(other) && given != lower_case(usual)) {
    fail("{} is {}, which is not supported", quote(key), quote(data.text(key)));
  }
  return given == lower_case(other);
}

/// The old engine reads some flags as integers only.
int bit(bool flag) { return flag ? 1 : 0; }

}  // namespace

PriorBox read_prior_box(const NetAttributes& data) {
  return {.min_sizes = data.numbers("min_size", {}),
          .max_sizes = data.numbers("max_size", {}),
          .aspect_ratios = data.numbers("aspect_ratio", {}),
          .fixed_sizes = data.numbers("fixed_size", {}),
          .fixed_ratios = data.numbers("fixed_ratio", {}),
          .densities = data.numbers("density", {}),
          .variances = data.numbers("variance", {}),
          .step = data.single("step", 0),
          .offset = data.single("offset"),
          .flip = data.flag("flip", false),
          .clip = data.flag("clip", false),
          .scale_all_sizes = data.flag("scale_all_sizes", true),
          .max_size_first = data.flag("min_max_aspect_ratios_order", true)};
}

Attributes attributes_of(const PriorBox& layer) {
  Attributes list{{"min_size", layer.min_sizes},
                  {"max_size", layer.max_sizes},
                  {"aspect_ratio", layer.aspect_ratios},
                  {"fixed_size", layer.fixed_sizes},
                  {"fixed_ratio", layer.fixed_ratios},
                  {"density", layer.densities},
                  {"variance", layer.variances},
                  {"step", layer.step},
                  {"offset", layer.offset},
                  {"flip", bit(layer.flip)},
                  {"clip", bit(layer.clip)},
                  {"scale_all_sizes", bit(layer.scale_all_sizes)}};
  if (!layer.max_size_first) list.emplace_back("min_max_aspect_ratios_order", 0);
  return list;
}

PriorBoxClustered read_prior_box_clustered(const NetAttributes& data) {
  const auto step = [&data](std::string_view key) {
    return data.single(key, 0) != 0 ? data.single(key) : data.single("step", 0);
  };
  std::vector<float> variances = data.numbers("variance", {0.1F});
  if (variances.size() == 1) variances.resize(4, variances.front());
  return {.widths = data.numbers("width"),
          .heights = data.numbers("height"),
          .variances = std::move(variances),
          .step_width = step("step_w"),
          .step_height = step("step_h"),
          .offset = data.single("offset"),
          .clip = data.flag("clip", true)};
}

Attributes attributes_of(const PriorBoxClustered& layer) {
  return {{"width", layer.widths},       {"height", layer.heights},
          {"variance", layer.variances}, {"step", 0},
          {"step_w", layer.step_width},  {"step_h", layer.step_height},
          {"offset", layer.offset},      {"clip", bit(layer.clip)}};
}

DetectionOutput read_detection_output(const NetAttributes& data) {
  return {.background_label = data.integer("background_label_id", 0),
          .top_k = data.integer("top_k", -1),
          .keep_top_k = data.integers("keep_top_k", {-1}).front(),
          .nms_threshold = data.single("nms_threshold"),
          .confidence_threshold = data.single("confidence_threshold", 0),
          .center_size = chooses(data, "code_type", kCenterSize, kCorner),
          .share_location = data.flag("share_location", true),
          .variance_encoded_in_target = data.flag("variance_encoded_in_target", false),
          .clip_before_nms = data.flag("clip_before_nms", false) || data.flag("clip", false),
          .clip_after_nms = data.flag("clip_after_nms", false),
          .decrease_label_id = data.flag("decrease_label_id", false),
          .normalized = data.flag("normalized", true),
          .input_height = data.integer("input_height", 1),
          .input_width = data.integer("input_width", 1)};
}

Attributes attributes_of(const DetectionOutput& layer) {
  return {{"background_label_id", layer.background_label},
          {"top_k", layer.top_k},
          {"keep_top_k", layer.keep_top_k},
          {"nms_threshold", layer.nms_threshold},
          {"confidence_threshold", layer.confidence_threshold},
          {"code_type", layer.center_size ? kCenterSize : kCorner},
          {"share_location", bit(layer.share_location)},
          {"variance_encoded_in_target", bit(layer.variance_encoded_in_target)},
          {"clip_before_nms", bit(layer.clip_before_nms)},
          {"clip_after_nms", bit(layer.clip_after_nms)},
          {"decrease_label_id", bit(layer.decrease_label_id)},
          {"normalized", bit(layer.normalized)},
          {"input_height", layer.input_height},
          {"input_width", layer.input_width}};
}

RegionYolo read_region_yolo(const NetAttributes& data) {
  return {.classes = data.integer("classes"),
          .coords = data.integer("coords"),
          .num = data.integer("num"),
          .do_softmax = data.flag("do_softmax", true),
          .mask = data.integers("mask", {}),
          .axis = data.integer("axis", 1),
          .end_axis = data.integer("end_axis", 3),
          .anchors = data.numbers("anchors", {})};
}

Attributes attributes_of(const RegionYolo& layer) {
  return {{"classes", layer.classes},   {"coords", layer.coords},
          {"num", layer.num},           {"do_softmax", bit(layer.do_softmax)},
          {"mask", layer.mask},         {"axis", layer.axis},
          {"end_axis", layer.end_axis}, {"anchors", layer.anchors}};
}

Proposal read_proposal(const NetAttributes& data) {
  return {.base_size = data.integer("base_size"),
          .stride = data.integer("feat_stride"),
          .min_size = data.integer("min_size"),
          .pre_nms_count = data.integer("pre_nms_topn"),
          .post_nms_count = data.integer("post_nms_topn"),
          .nms_threshold = data.single("nms_thresh"),
          .ratios = data.numbers("ratio"),
          .scales = data.numbers("scale"),
          .coordinate_scale = data.single("box_coordinate_scale", 1),
          .size_scale = data.single("box_size_scale", 1),
          .clip_before_nms = data.flag("clip_before_nms", true),
          .clip_after_nms = data.flag("clip_after_nms", false),
          .normalize = data.flag("normalize", false),
          .tensorflow = data.text("framework", "") == "tensorflow"};
}

Attributes attributes_of(const Proposal& layer) {
  return {{"base_size", layer.base_size},
          {"feat_stride", layer.stride},
          {"min_size", layer.min_size},
          {"pre_nms_topn", layer.pre_nms_count},
          {"post_nms_topn", layer.post_nms_count},
          {"nms_thresh", layer.nms_threshold},
          {"ratio", layer.ratios},
          {"scale", layer.scales},
          {"box_coordinate_scale", layer.coordinate_scale},
          {"box_size_scale", layer.size_scale},
          {"clip_before_nms", bit(layer.clip_before_nms)},
          {"clip_after_nms", bit(layer.clip_after_nms)},
          {"normalize", bit(layer.normalize)},
          {"framework", std::string_view(layer.tensorflow ? "tensorflow" : "")}};
}

RoiPooling read_roi_pooling(const NetAttributes& data) {
  return {data.integer("pooled_h"), data.integer("pooled_w"), data.single("spatial_scale"),
          chooses(data, "method", "bilinear", "max")};
}

Attributes attributes_of(const RoiPooling& layer) {
  return {{"pooled_h", layer.height},
          {"pooled_w", layer.width},
          {"spatial_scale", layer.spatial_scale},
          {"method", std::string_view(layer.bilinear ? "bilinear" : "max")}};
}

PsRoiPooling read_ps_roi_pooling(const NetAttributes& data) {
  return {.channels = data.integer("output_dim"),
          .size = data.integer("group_size", 1),
          .spatial_scale = data.single("spatial_scale"),
          .bilinear = chooses(data, "mode", "bilinear", "average"),
          .bins_x = data.integer("spatial_bins_x", 1),
          .bins_y = data.integer("spatial_bins_y", 1)};
}

Attributes attributes_of(const PsRoiPooling& layer) {
  return {{"output_dim", layer.channels},         {"group_size", layer.size},
          {"spatial_scale", layer.spatial_scale}, {"mode", std::string_view(layer.bilinear ? "bilinear" : "average")},
          {"spatial_bins_x", layer.bins_x},       {"spatial_bins_y", layer.bins_y}};
}

DetectronOperation read_detectron(const NetLayer& layer) {
  return {std::string_view(layer.type).substr(kDetectronPrefix.size()),
          [&layer](std::string_view name, std::vector<float> otherwise) {
            const std::string text = lower_case(layer.text(name, ""));
            if (text == "true" || text == "false") return std::vector{text == "true" ? 1.F : 0.F};
            return layer.numbers(name, std::move(otherwise));
          }};
}

}  // namespace onnx2ir::xml
