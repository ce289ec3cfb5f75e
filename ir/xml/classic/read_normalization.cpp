#include <array>

#include "ir/layers/convolution.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

Values softmax(Builder& b, const LayerReader& layer) { return {b.emit(SoftMax{layer.axis(1)}, {layer.floats()})}; }

Values log_softmax(Builder& b, const LayerReader& layer) {
  return {b.emit(SoftMax{.axis = layer.axis(-1), .log = true}, {layer.floats()})};
}

Values norm(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const Norm op{checked_add(layer->integer("local-size", 0), layer->integer("local_size", 0)), layer->single("alpha"),
                layer->single("beta"), layer->single("k", 1)};
  if (lower_case(layer->text("region", "across")) == "across") return {b.emit(op, {x})};
  // Within a channel, the sum over a square of neighbours is divided by its whole area.
  require(x.rank() > 2 && op.size % 2 == 1, "needs spatial axes and an odd local-size");
  Window window = Window::plain(Ints(x.rank() - 2, op.size));
  window.pads_begin = window.pads_end = Ints(window.rank(), op.size / 2);
  const Value mean =
      b.emit(Pooling{.method = Pooling::Method::average, .window = window, .exclude_pad = false}, {b.mul(x, x)});
  return {b.mul(x, b.pow(b.add(b.mul(mean, op.alpha), op.bias), -op.beta))};
}

Values mvn(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  require(x.rank() >= 2, "the input's shape {} has no channel axis", x.shape());
  const Ints axes = index_range(layer->flag("across_channels", false) ? 1 : 2, x.rank());
  if (layer->flag("normalize_variance", false)) return {b.emit(Mvn{axes, layer->single("eps")}, {x})};
  return {b.sub(x, b.reduce(Reduce::Operation::mean, x, axes))};
}

Value unit_length(Builder& b, Value x, const Ints& axes, float epsilon) {
  return b.div(x, b.sqrt(b.add(b.reduce(Reduce::Operation::sum, b.mul(x, x), axes), epsilon)));
}

Values normalize(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const std::int64_t channels = x.dim(1).value();
  const Ints axes = index_range(1, layer->flag("across_spatial", false) ? x.rank() : 2);
  const Value y = unit_length(b, x, axes, layer->single("eps"));
  if (layer->flag("channel_shared", false)) return {b.mul(y, layer->blob("weights").list().double_at(0))};
  return {b.mul(y, b.along_axis(layer.channel_blob("weights", channels), 1, x.rank()))};
}

Values grn(Builder& b, const LayerReader& layer) {
  return {unit_length(b, layer.floats(), {1}, layer->single("bias"))};
}

/// Caffe's: the weights are the variances, and the biases the means.
Values batch_normalization(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const Ints channels{x.dim(1).value()};
  const Value scale = b.div(1, b.sqrt(b.add(layer.blob("weights", channels), layer->single("epsilon"))));
  const Value shift = b.mul(b.apply(Activation::Function::neg, layer.blob("biases", channels)), scale);
  return {b.emit(ScaleShift{}, {x, scale, shift})};
}

}  // namespace

std::span<const Reading> normalization_readings() {
  static constexpr std::array kReadings{
      Reading{"batchnormalization", batch_normalization},
      Reading{"grn", grn},
      Reading{"logsoftmax", log_softmax},
      Reading{"lrn", norm},
      Reading{"mvn", mvn},
      Reading{"norm", norm},
      Reading{"normalize", normalize},
      Reading{"softmax", softmax},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
