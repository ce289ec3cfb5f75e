#include <array>
#include <limits>

#include "ir/layers/indexing.hpp"
#include "ir/layers/selection.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "ir/xml/detection_attributes.hpp"

namespace onnx2ir::xml::classic {
namespace {

Values prior_box(Builder& b, const LayerReader& layer) {
  PriorBox op = read_prior_box(*layer);
  if (!op.scale_all_sizes) {
    // Classic files give these in pixels too.
    const auto height = static_cast<float>(layer.raw(1).dim(2).value());
    for (float& size : op.min_sizes) size /= height;
    op.step /= height;
  }
  return {b.emit(std::move(op), {layer.raw(0), layer.raw(1)})};
}

Values prior_box_clustered(Builder& b, const LayerReader& layer) {
  const auto size = [&layer](std::string_view key, std::int64_t axis) {
    return layer->integer(key, 0) != 0 ? layer->integer(key) : layer.raw(1).dim(axis).value();
  };
  const Ints sizes{size("img_h", 2), size("img_w", 3)};
  const Value image = layer.raw(1).dim(2) == sizes[0] && layer.raw(1).dim(3) == sizes[1] ? layer.raw(1) : b.list(sizes);
  return {b.emit(read_prior_box_clustered(*layer), {layer.raw(0), image})};
}

Value with_rank(Builder& b, Value x, std::size_t rank) {
  if (x.rank() == rank) return x;
  require(x.rank() > rank, "an input of shape {} needs {} axes", x.shape(), rank);
  Ints shape = x.shape().part(0, rank - 1).to_ints();
  shape.push_back(-1);
  return b.reshape(x, shape);
}

Values detection_output(Builder& b, const LayerReader& layer) {
  require(layer.input_count() == 3, "needs 3 inputs, but has {}", layer.input_count());
  DetectionOutput op = read_detection_output(*layer);
  if (!layer->has("confidence_threshold")) op.confidence_threshold = std::numeric_limits<float>::lowest();
  const Values operands{with_rank(b, layer.floats(0), 2), with_rank(b, layer.floats(1), 2),
                        with_rank(b, layer.floats(2), 3)};
  const std::int64_t classes = layer->integer("num_classes");
  require(operands[1].dim(1) == operands[2].dim(2) / op.prior_size() * classes, "scores {} do not suit {} classes",
          operands[1].shape(), classes);
  if (op.background_label >= classes) op.background_label = -1;
  return {b.emit(op, operands)};
}

Values region_yolo(Builder& b, const LayerReader& layer) {
  const Value y = b.emit(read_region_yolo(*layer), {layer.floats()});
  return {y.shape() == Shape(layer.output_shape()) ? y : b.reshape(y, layer.output_shape())};
}

Values proposal(Builder& b, const LayerReader& layer) {
  Proposal op = read_proposal(*layer);
  op.with_scores = layer->outputs.size() > 1;
  // Only the first image's description counts, and at most four numbers of it.
  const std::int64_t count = std::min<std::int64_t>(layer.raw(2).dim(-1).value(), 4);
  const Value image = b.slice(b.reshape(layer.floats(2), Ints{-1}), 0, 0, count);
  return b.emit_all(std::move(op), {layer.floats(0), layer.floats(1), image});
}

Values roi_pooling(Builder& b, const LayerReader& layer) {
  return {b.emit(read_roi_pooling(*layer), {layer.floats(0), with_rank(b, layer.floats(1), 2)})};
}

Values ps_roi_pooling(Builder& b, const LayerReader& layer) {
  return {b.emit(read_ps_roi_pooling(*layer), {layer.floats(0), with_rank(b, layer.floats(1), 2)})};
}

/// The best come first unless the layer says otherwise, and rows of -1 fill the output up.
Values non_max_suppression(Builder& b, const LayerReader& layer) {
  const auto setting = [&](std::size_t index, ElementType element, double otherwise) {
    return index < layer.input_count() ? b.reshape(b.cast(layer.raw(index), element), Ints{})
                                       : b.scalar(element, otherwise);
  };
  const Value scores = layer.floats(1);
  Value chosen =
      b.emit(NonMaxSuppression{layer->flag("center_point_box", false)},
             {layer.floats(0), scores, setting(2, ElementType::i64, static_cast<double>(scores.dim(2).value())),
              setting(3, ElementType::f32, 1), setting(4, ElementType::f32, 0)});
  if (layer->flag("sort_result_descending", true)) {
    chosen = b.gather(
        chosen, b.emit_all(TopK{}, {b.emit(GatherND{}, {scores, chosen}), b.reshape(b.dim(chosen, 0), Ints{})})[1]);
  }
  const Ints shape = layer.output_shape();
  const Value rows = b.concat({chosen, b.filled(ElementType::i64, -1, b.list(shape))});
  return {b.gather(rows, b.iota(b.list({shape.at(0)})))};
}

Values detectron(Builder& b, const LayerReader& layer) {
  Values inputs;
  while (inputs.size() < layer.input_count()) inputs.push_back(layer.floats(inputs.size()));
  Values outputs = add_detectron(b, read_detectron(*layer), inputs);
  // A fourth output of detections has the number of each one's image.
  if (outputs.size() == 3) outputs.push_back(b.filled(ElementType::f32, 0, b.shape_of(outputs[2])));
  return outputs;
}

}  // namespace

std::span<const Reading> detection_readings() {
  static constexpr std::array kReadings{
      Reading{"detectionoutput", detection_output},
      Reading{"experimentaldetectrondetectionoutput", detectron},
      Reading{"experimentaldetectrongenerateproposalssingleimage", detectron},
      Reading{"experimentaldetectronpriorgridgenerator", detectron},
      Reading{"experimentaldetectronroifeatureextractor", detectron},
      Reading{"experimentaldetectrontopkrois", detectron},
      Reading{"nonmaxsuppression", non_max_suppression},
      Reading{"priorbox", prior_box},
      Reading{"priorboxclustered", prior_box_clustered},
      Reading{"proposal", proposal},
      Reading{"psroipooling", ps_roi_pooling},
      Reading{"regionyolo", region_yolo},
      Reading{"roipooling", roi_pooling},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
