// Classic layers that slide a window or multiply matrices.

#include <algorithm>
#include <array>

#include "ir/layers/convolution.hpp"
#include "ir/layers/deformable.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

/// Files from before lists were introduced have an attribute for each axis.
Window window_by_axis(const NetLayer& data) {
  const auto pair = [&data](const std::string& stem, std::int64_t otherwise) {
    return Ints{data.integer(stem + "-y", otherwise), data.integer(stem + "-x", otherwise)};
  };
  const Ints begin = pair("pad", 0);
  return {pair("kernel", 0), pair("stride", 1), pair("dilation", 1), begin,
          Ints{data.integer("pad-b", begin[0]), data.integer("pad-r", begin[1])}};
}

Window written_window(const NetLayer& data) {
  if (data.has("kernel-x") && !data.has("kernel")) return window_by_axis(data);
  Window window = Window::plain(data.integers("kernel"));
  window.strides = data.integers("strides", window.strides);
  window.dilations = data.integers("dilations", window.dilations);
  window.pads_begin = data.integers("pads_begin", window.pads_begin);
  window.pads_end = data.integers("pads_end", window.pads_begin);
  return window;
}

/// `auto_pad`, even an empty one, overrides the pads with those that suit an input of shape `padded`.
Window read_window(const LayerReader& layer, const Shape& padded) {
  Window window = written_window(*layer);
  if (layer->mentions("auto_pad")) window.pads_begin = window.pads_end = Ints(window.rank(), 0);
  window.validate(padded);
  const std::string mode = layer->text("auto_pad", "");
  if (!layer->mentions("auto_pad") || mode == "valid") return window;
  window.auto_pad = mode == "same_lower" ? Window::AutoPad::same_lower : Window::AutoPad::same_upper;
  return window.resolved(padded);
}

Ints output_sizes(const LayerReader& layer, std::size_t rank) {
  Ints sizes = layer.output_shape();
  require(sizes.size() == rank, "the output has rank {}, but the input has rank {}", sizes.size(), rank);
  return sizes;
}

/// Weights and biases are blobs, or else further inputs, as in quantised networks.
Values operands(Builder& b, const LayerReader& layer, Value x, const Ints& weights_shape, std::int64_t channels) {
  const auto input = [&](std::size_t index, const Ints& shape) {
    const Value value = layer.floats(index);
    return value.shape() == Shape(shape) ? value : b.reshape(value, shape);
  };
  Values values{x, layer.input_count() > 1 ? input(1, weights_shape) : layer.blob("weights", weights_shape)};
  if (layer.input_count() > 2) {
    values.push_back(input(2, {channels}));
  } else if (layer->find_blob("biases") != nullptr) {
    values.push_back(layer.blob("biases", {channels}));
  }
  return values;
}

Ints filter_shape(std::int64_t outer, std::int64_t inner, std::int64_t groups, const Window& window) {
  require(groups > 0 && inner % groups == 0, "{} channels cannot be split into {} groups", inner, groups);
  Ints shape{outer, inner / groups};
  shape.insert(shape.end(), window.kernel.begin(), window.kernel.end());
  return shape;
}

Values convolution(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const Convolution op{read_window(layer, x.shape()), layer->integer("group", 1)};
  const std::int64_t channels = layer->integer("output");
  return {b.emit(op, operands(b, layer, x, filter_shape(channels, x.dim(1).value(), op.groups, op.window), channels))};
}

/// The end padding follows from the output's size.
Values deconvolution(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  Deconvolution op{written_window(*layer), layer->integer("group", 1)};
  const Ints sizes = output_sizes(layer, x.rank());
  require(op.window.strides.size() + 2 == x.rank(), "the strides do not suit an input of shape {}", x.shape());
  Shape spread = x.shape();
  for (std::size_t axis = 2; axis < x.rank(); ++axis) spread[axis] = spread[axis] * op.window.strides[axis - 2];
  // Negative padding adds places that only the bias reaches.
  Ints margins(x.rank(), 0);
  const bool has_own_pads = !layer->mentions("auto_pad") && op.window.pads_begin.size() + 2 == x.rank();
  for (std::size_t axis = 0; has_own_pads && axis < op.window.rank(); ++axis) {
    margins[axis + 2] = std::max<std::int64_t>(-op.window.pads_begin[axis], 0);
    op.window.pads_begin[axis] += margins[axis + 2];
  }
  const Ints written_end = std::exchange(op.window.pads_end, Ints(op.window.rank(), 0));
  require(written_end.size() == op.window.rank(), "pads_end needs {} values", op.window.rank());
  if (!has_own_pads) op.window = read_window(layer, spread);
  op.window.validate(spread);
  Ints end_margins(x.rank(), 0);
  for (std::size_t axis = 0; axis < op.window.rank(); ++axis) {
    const std::int64_t stride = op.window.strides[axis];
    const Dim full = spread[axis + 2] - stride + op.window.span(axis);
    const std::int64_t excess = (full + margins[axis + 2] - op.window.pads_begin[axis] - sizes[axis + 2]).value();
    require(-excess < std::max(stride, op.window.dilations[axis]) - std::min<std::int64_t>(written_end.at(axis), 0),
            "the output's shape {} is too large", Shape(sizes));
    op.window.pads_end[axis] = std::max<std::int64_t>(excess, 0);
    op.output_padding.push_back(std::clamp<std::int64_t>(-excess, 0, stride - 1));
    end_margins[axis + 2] = std::max<std::int64_t>(-excess, 0) - op.output_padding.back();
  }
  const std::int64_t channels = layer->integer("output");
  const Values inputs = operands(b, layer, x, filter_shape(x.dim(1).value(), channels, op.groups, op.window), channels);
  if (margins == Ints(x.rank(), 0) && end_margins == margins) return {b.emit(op, inputs)};
  const Value y = b.pad(b.emit(op, {x, inputs[1]}), margins, end_margins);
  return {inputs.size() > 2 ? b.add(y, b.along_axis(inputs[2], 1, y.rank())) : y};
}

Values deformable_convolution(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const Convolution plain{read_window(layer, x.shape()), layer->integer("group", 1)};
  const std::int64_t channels = layer->integer("output");
  const Ints shape = filter_shape(channels, x.dim(1).value(), plain.groups, plain.window);
  const Value weights = layer.input_count() > 2 ? layer.floats(2) : layer.blob("weights", shape);
  const Value y =
      b.emit(DeformableConvolution{plain, layer->integer("deformable_group", 1), true}, {x, layer.floats(1), weights});
  return {layer->find_blob("biases") != nullptr ? b.add(y, b.along_axis(layer.blob("biases", {channels}), 1, y.rank()))
                                                : y};
}

/// Each weight is a bit, the lowest of a byte first. Bits and inputs stand for 1 where they are set, and else for -1.
Values binary_convolution(Builder& b, const LayerReader& layer) {
  const Value x = b.select(b.less(0, layer.floats()), b.scalar(ElementType::f32, 1), -1);
  Convolution op{read_window(layer, x.shape()), layer->integer("group", 1)};
  const Ints shape = filter_shape(layer->integer("output"), x.dim(1).value(), op.groups, op.window);
  const Storage& bits = *layer->blob("weights").bytes;
  require(static_cast<std::int64_t>(bits.size()) * 8 >= element_count(shape), "the weights have too few bits for {}",
          Shape(shape));
  std::vector<float> signs(element_count(shape));
  for (std::size_t at = 0; at < signs.size(); ++at)
    signs[at] = (std::to_integer<unsigned>(bits.data()[at / 8]) >> (at % 8) & 1U) != 0 ? 1 : -1;
  const auto taken = [](Ints& pads) {
    Ints amounts{0, 0};
    for (std::int64_t& pad : pads) amounts.push_back(std::exchange(pad, 0));
    return amounts;
  };
  const Value padded = b.pad(x, taken(op.window.pads_begin), taken(op.window.pads_end), layer->number("pad_value", 0));
  return {b.emit(op, {padded, b.constant(Tensor::of(shape, signs))})};
}

bool gives_sizes(const Pooling& op, const Shape& input, const Ints& sizes) {
  for (std::size_t axis = 0; axis < op.window.rank(); ++axis) {
    const Dim padded = input[axis + 2] + op.window.pads_begin[axis] + op.window.pads_end[axis];
    if (!op.round_up && padded.value() < op.window.span(axis)) return false;
    if (op.window.positions(axis, input[axis + 2], op.round_up) != sizes[axis + 2]) return false;
  }
  return true;
}

/// The old kernel never looked at `rounding_type`: it made as many windows as the output port has room for.
Values pooling(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const std::string method = lower_case(layer->text("pool-method", "max"));
  require(method == "max" || method == "avg", "pool-method {} is not supported", quote(method));
  Pooling op{method == "max" ? Pooling::Method::max : Pooling::Method::average, read_window(layer, x.shape())};
  op.window.dilations.assign(op.window.rank(), 1);
  op.exclude_pad = method == "max" || layer->flag("exclude-pad", false) || !op.window.has_padding();
  const Ints sizes = output_sizes(layer, x.rank());
  if (!gives_sizes(op, x.shape(), sizes)) op.round_up = true;
  if (gives_sizes(op, x.shape(), sizes) || !op.exclude_pad) return {b.emit(op, {x})};
  op.round_up = false;
  for (std::size_t axis = 0; axis < op.window.rank(); ++axis) {
    const std::int64_t kernel = op.window.kernel[axis];
    const Dim reach = Dim(sizes[axis + 2] - 1) * op.window.strides[axis] + kernel - op.window.pads_begin[axis];
    op.window.pads_end[axis] = std::clamp<std::int64_t>((reach - x.shape()[axis + 2]).value(), 0, kernel - 1);
  }
  return {b.emit(op, {x})};
}

Values fully_connected(Builder& b, const LayerReader& layer) {
  Value x = layer.floats();
  const std::int64_t channels = layer->integer("out-size");
  const bool along_last_axis = x.rank() == 3 && layer.output_shape().size() == 3;
  if (x.rank() != 2 && !along_last_axis) x = b.emit(Reshape{.zero_copies = true}, {x, b.list({0, -1})});
  return {b.emit(MatMul{.transpose_b = true}, operands(b, layer, x, {channels, x.dim(-1).value()}, channels))};
}

Values gemm(Builder& b, const LayerReader& layer) {
  const auto scaled = [&](Value x, std::string_view key) {
    return layer->single(key, 1) == 1 ? x : b.mul(x, layer->single(key));
  };
  const Value left = layer.floats(0);
  const Value product =
      b.matmul(left, layer.floats(1), layer->flag("transpose_a", false), layer->flag("transpose_b", false));
  const Value y = scaled(product, "alpha");
  return {layer.input_count() > 2 ? b.add(y, scaled(layer.floats(2), "beta")) : y};
}

}  // namespace

std::span<const Reading> convolution_readings() {
  static constexpr std::array kReadings{
      Reading{"convolution", convolution},
      Reading{"deconvolution", deconvolution},
      Reading{"pooling", pooling},
      Reading{"fullyconnected", fully_connected},
      Reading{"innerproduct", fully_connected},
      Reading{"gemm", gemm},
      Reading{"binaryconvolution", binary_convolution},
      Reading{"deformableconvolution", deformable_convolution},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
