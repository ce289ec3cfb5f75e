#include <array>

#include "ir/layers/resample.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

/// Resizes the spatial axes to those of the output port.
Value resized(Builder& b, const LayerReader& layer, Value x, Resample op) {
  const Ints shape = layer.output_shape();
  require(x.rank() > 2 && shape.size() == x.rank(), "cannot resize {} to {}", x.shape(), Shape(shape));
  op.axes = index_range(2, x.rank());
  return b.emit(std::move(op), {x, b.list({shape.begin() + 2, shape.end()})});
}

Values resample(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const std::string& type = layer->text("type");
  const Ints shape = layer.output_shape();
  bool shrinks = false;
  bool whole_factors = true;
  for (std::size_t axis = 2; axis < std::min(shape.size(), x.rank()); ++axis) {
    shrinks = shrinks || shape[axis] < x.shape()[axis].value();
    whole_factors = whole_factors && shape[axis] % x.shape()[axis].value() == 0;
  }
  Resample op;
  if (type == "caffe.ResampleParameter.LINEAR") {
    require(!shrinks || !layer->flag("antialias", false), "shrinking with antialias is not supported");
    op.mode = Resample::Mode::linear;
    op.coordinates = Resample::Coordinates::half_pixel;
    return {resized(b, layer, x, op)};
  }
  require(type == "caffe.ResampleParameter.NEAREST", "type {} is not supported", quote(type));
  // The engines of 2020, whose files are v7, floor a pixel's corner; those before rounded its centre.
  if (layer.ir_version() < 7 && !whole_factors) {
    op.coordinates = Resample::Coordinates::half_pixel;
    op.rounding = Resample::Rounding::round_prefer_ceil;
  }
  return {resized(b, layer, x, op)};
}

/// Its pads can only crop.
Values interp(Builder& b, const LayerReader& layer) {
  Value x = layer.floats();
  const std::int64_t begin = layer->integer("pad_beg", 0);
  const std::int64_t end = layer->integer("pad_end", 0);
  require(begin <= 0 && end <= 0, "positive pads are not supported");
  if (begin != 0 || end != 0) x = b.pad(x, {0, 0, begin, begin}, {0, 0, end, end});
  Resample op;
  op.mode = Resample::Mode::linear;
  if (layer->flag("align_corners", true)) op.coordinates = Resample::Coordinates::align_corners;
  return {resized(b, layer, x, op)};
}

}  // namespace

std::span<const Reading> resampling_readings() {
  static constexpr std::array kReadings{
      Reading{"interp", interp},
      Reading{"resample", resample},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
