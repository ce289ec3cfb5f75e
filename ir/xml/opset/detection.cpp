// The layers that came with the classic IR: detection, text decoding and FakeQuantize.

#include "ir/layers/ctc.hpp"
#include "ir/layers/fake_quantize.hpp"
#include "ir/xml/detection_attributes.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

template <class L>
Form plain_form(const L& layer, const Values& /*inputs*/) {
  return {std::string(L::kName), 1, attributes_of(layer)};
}

template <auto Read>
Values read_plain(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(Read(source), inputs)};
}

Form prior_box_form(const PriorBox& layer, const Values& /*inputs*/) {
  return {"PriorBox", layer.max_size_first ? 1 : 8, attributes_of(layer)};
}

/// Only from opset 8 on is the number of classes left to the shapes.
Form detection_output_form(const DetectionOutput& layer, const Values& inputs) {
  Form form = plain_form(layer, inputs);
  form.attributes.emplace_back("objectness_score", 0);
  const Dim classes = inputs[1].dim(1) / (inputs[2].dim(2) / layer.prior_size());
  if (classes.is_static()) form.attributes.emplace_back("num_classes", classes.value());
  form.opset = classes.is_static() ? 1 : 8;
  return form;
}

Values read_detections(Builder& b, const NetLayer& source, const Values& inputs) {
  DetectionOutput layer = read_detection_output(source);
  layer.normalized = source.flag("normalized", false);
  return {b.emit(layer, inputs)};
}

Form proposal_form(const Proposal& layer, const Values& /*inputs*/) {
  return {"Proposal", layer.with_scores ? 4 : 1, attributes_of(layer)};
}

Values read_proposals(Builder& b, const NetLayer& source, const Values& inputs) {
  Proposal layer = read_proposal(source);
  layer.with_scores = source.outputs.size() > 1;
  return b.emit_all(std::move(layer), inputs);
}

Form roi_pooling_form(const RoiPooling& layer, const Values& /*inputs*/) {
  Form form{"ROIPooling", 2, attributes_of(layer)};
  form.attributes.emplace_back("output_size", Ints{layer.height, layer.width});
  return form;
}

Form ctc_form(const CtcGreedyDecoder& layer, const Values& /*inputs*/) {
  return {"CTCGreedyDecoder", 1, {{"ctc_merge_repeated", layer.merge_repeated}}};
}

Values read_ctc(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(CtcGreedyDecoder{source.flag("ctc_merge_repeated", true)}, inputs)};
}

Form fake_quantize_form(const FakeQuantize& layer, const Values& /*inputs*/) {
  return {"FakeQuantize", 1, {{"levels", layer.levels}, {"auto_broadcast", "numpy"}}};
}

Values read_fake_quantize(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(FakeQuantize{source.integer("levels")}, inputs)};
}

Form detectron_proposals_form(const DetectronProposals& layer, const Values& /*inputs*/) {
  return {"ExperimentalDetectronGenerateProposalsSingleImage",
          6,
          {{"min_size", layer.min_size},
           {"nms_threshold", layer.nms_threshold},
           {"pre_nms_count", layer.pre_nms_count},
           {"post_nms_count", layer.post_nms_count}}};
}

Form detectron_detections_form(const DetectronDetections& layer, const Values& /*inputs*/) {
  return {"ExperimentalDetectronDetectionOutput",
          6,
          {{"score_threshold", layer.score_threshold},
           {"nms_threshold", layer.nms_threshold},
           {"max_delta_log_wh", layer.max_growth},
           {"num_classes", layer.classes},
           {"post_nms_count", layer.most_per_class},
           {"max_detections_per_image", layer.most_detections},
           {"class_agnostic_box_regression", false},
           {"deltas_weights", layer.offset_weights}}};
}

Values read_any_detectron(Builder& b, const NetLayer& source, const Values& inputs) {
  return add_detectron(b, read_detectron(source), inputs);
}

}  // namespace

Family detection_family() {
  return {{
              form_row<CtcGreedyDecoder, ctc_form>(),
              form_row<DetectionOutput, detection_output_form>(),
              form_row<DetectronDetections, detectron_detections_form>(),
              form_row<DetectronProposals, detectron_proposals_form>(),
              form_row<FakeQuantize, fake_quantize_form>(),
              form_row<PriorBox, prior_box_form>(),
              form_row<PriorBoxClustered, plain_form<PriorBoxClustered>>(),
              form_row<Proposal, proposal_form>(),
              form_row<PsRoiPooling, plain_form<PsRoiPooling>>(),
              form_row<RegionYolo, plain_form<RegionYolo>>(),
              form_row<RoiPooling, roi_pooling_form>(),
          },
          {
              {"CTCGreedyDecoder", read_ctc},
              {"DetectionOutput", read_detections},
              {"ExperimentalDetectronDetectionOutput", read_any_detectron},
              {"ExperimentalDetectronGenerateProposalsSingleImage", read_any_detectron},
              {"ExperimentalDetectronPriorGridGenerator", read_any_detectron},
              {"ExperimentalDetectronROIFeatureExtractor", read_any_detectron},
              {"ExperimentalDetectronTopKROIs", read_any_detectron},
              {"FakeQuantize", read_fake_quantize},
              {"PriorBox", read_plain<read_prior_box>},
              {"PriorBoxClustered", read_plain<read_prior_box_clustered>},
              {"Proposal", read_proposals},
              {"PSROIPooling", read_plain<read_ps_roi_pooling>},
              {"RegionYolo", read_plain<read_region_yolo>},
              {"ROIPooling", read_plain<read_roi_pooling>},
          }};
}

}  // namespace onnx2ir::xml
