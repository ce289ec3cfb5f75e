#include <algorithm>
#include <array>
#include <limits>

#include "converter/targets/classic/translation.hpp"
#include "ir/layers/ctc.hpp"
#include "ir/xml/detection_attributes.hpp"
#include "runtime/evaluate.hpp"

namespace onnx2ir::classic {
namespace {

/// The classic layers take tensors, not sizes. Where they cannot be used, the boxes are worked out here.
Value priors(Translation& t, const Layer& layer, bool has_form, Attributes attributes) {
  const Ints shape = sizes_of(layer.output());
  if (has_form && layer.input(0).rank() == 4 && layer.input(1).rank() == 4) {
    const ClassicLayer boxes{
        std::string(layer.op().name()), std::move(attributes), {}, {{ElementType::f32, Shape{1, 2, shape[1]}}}};
    return t.reshape(t.add_all(boxes, {t.held(layer.input(0)), t.held(layer.input(1))}).front(), shape);
  }
  Tensors sizes;
  for (const Value input : layer.inputs()) {
    sizes.push_back(
        Tensor::list(input.rank() == 4 ? input.shape().part(2, 4).to_ints() : Translation::ints(input, "the sizes")));
  }
  return t.constants().constant(runtime::evaluate(layer.op(), sizes).front());
}

Values prior_box(Translation& t, const Layer& layer, const PriorBox& op) {
  PriorBox in_pixels = op;
  const bool has_tensors = layer.input(0).rank() == 4 && layer.input(1).rank() == 4;
  if (!op.scale_all_sizes && has_tensors) {
    const auto height = static_cast<float>(layer.input(1).dim(2).value());
    for (float& size : in_pixels.min_sizes) size *= height;
    in_pixels.step = op.step == -1 ? height / static_cast<float>(layer.input(0).dim(2).value()) : op.step * height;
  }
  return {priors(t, layer, op.max_size_first, xml::attributes_of(in_pixels))};
}

Values prior_box_clustered(Translation& t, const Layer& layer, const PriorBoxClustered& op) {
  return {priors(t, layer, true, xml::attributes_of(op))};
}

/// The old reader rejects -1, so each gets a number that means the same.
Values detection_output(Translation& t, const Layer& layer, const DetectionOutput& op) {
  const Ints shape = sizes_of(layer.output());
  const Value priors = layer.input(2);
  if (priors.dim(0) != 1 && !op.variance_encoded_in_target) {
    refuse("the engine of 2019 misplaces the variances of priors that differ from image to image");
  }
  const std::int64_t boxes = priors.dim(2).value() / op.prior_size();
  const std::int64_t classes = layer.input(1).dim(1).value() / boxes;
  const bool takes_any_score = op.confidence_threshold == std::numeric_limits<float>::lowest();
  if (op.nms_threshold < 0 || (op.confidence_threshold < 0 && !takes_any_score))
    refuse("IR v7 takes no negative threshold");
  DetectionOutput written = op;
  if (op.background_label < 0) written.background_label = classes;
  if (op.top_k < 0) written.top_k = boxes;
  written.keep_top_k = shape[2] / layer.input(0).dim(0).value();
  Attributes attributes = xml::attributes_of(written);
  attributes.emplace_back("num_classes", classes);
  if (takes_any_score)
    std::erase_if(attributes, [](const xml::Attribute& item) { return item.name == "confidence_threshold"; });
  return {t.add("DetectionOutput", std::move(attributes), t.alike(layer.inputs()), shape)};
}

template <class L>
Values as_it_is(Translation& t, const Layer& layer, const L& op) {
  return {t.add(std::string(L::kName), xml::attributes_of(op), t.alike(layer.inputs()), sizes_of(layer.output()))};
}

Values proposal(Translation& t, const Layer& layer, const Proposal& op) {
  Values operands = t.alike(layer.inputs());
  operands[2] = t.reshape(operands[2], {1, operands[2].dim(0).value()});
  ClassicLayer result{"Proposal", xml::attributes_of(op), {}, {{ElementType::f32, layer.output().shape()}}};
  if (op.with_scores && !layer.output(1).uses().empty())
    result.outputs.push_back({ElementType::f32, layer.output(1).shape()});
  return t.add_all(std::move(result), std::move(operands));
}

Values ctc_greedy_decoder(Translation& t, const Layer& layer, const CtcGreedyDecoder& op) {
  if (!op.merge_repeated) refuse("the old CTCGreedyDecoder always merges repeated classes");
  return {t.add("CTCGreedyDecoder", {{"ctc_merge_repeated", 1}}, t.alike(layer.inputs()), sizes_of(layer.output()))};
}

}  // namespace

std::span<const Lowering> detection_lowerings() {
  static constexpr std::array kLowerings{
      lowering<CtcGreedyDecoder, ctc_greedy_decoder>(),
      lowering<DetectionOutput, detection_output>(),
      lowering<PriorBox, prior_box>(),
      lowering<PriorBoxClustered, prior_box_clustered>(),
      lowering<Proposal, proposal>(),
      lowering<PsRoiPooling, as_it_is<PsRoiPooling>>(),
      lowering<RegionYolo, as_it_is<RegionYolo>>(),
      lowering<RoiPooling, as_it_is<RoiPooling>>(),
  };
  return kLowerings;
}

}  // namespace onnx2ir::classic
