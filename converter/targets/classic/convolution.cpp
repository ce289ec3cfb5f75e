// Layers that slide a window. The old engine has them for two or three spatial axes.

#include "ir/layers/convolution.hpp"

#include <algorithm>
#include <array>

#include "converter/targets/classic/translation.hpp"

namespace onnx2ir::classic {
namespace {

/// `auto_pad` is never written, as it would override the pads.
Attributes window_attributes(const Window& window) {
  return {{"kernel", window.kernel},
          {"strides", window.strides},
          {"pads_begin", window.pads_begin},
          {"pads_end", window.pads_end}};
}

/// One spatial axis gets a second, of size 1, before it.
Window widened(Window window) {
  if (window.rank() > 3) refuse(fmt::format("IR v7 slides windows over at most 3 axes, not {}", window.rank()));
  if (window.rank() > 1) return window;
  for (Ints* list : {&window.kernel, &window.strides, &window.dilations}) list->insert(list->begin(), 1);
  for (Ints* list : {&window.pads_begin, &window.pads_end}) list->insert(list->begin(), 0);
  return window;
}

Ints widened(Ints shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  return shape;
}

/// For all axes, given the amounts for the spatial ones.
Ints all_axes(Ints amounts) {
  amounts.insert(amounts.begin(), 2, 0);
  return amounts;
}

Value add_bias(Translation& t, Value y, Value bias) {
  Ints shape(y.rank(), 1);
  shape[1] = y.dim(1).value();
  return t.eltwise("sum", y, t.reshape(t.floats(bias), shape));
}

/// Leaves the bias out unless `with_bias`.
Value filter(Translation& t, const Layer& layer, const Window& plain, std::int64_t groups, const Ints& shape,
             bool with_bias) {
  const Window window = widened(plain);
  Attributes attributes = window_attributes(window);
  attributes.insert(attributes.end(), {{"dilations", window.dilations}, {"group", groups}, {"output", shape[1]}});
  ClassicBuilder::Blobs blobs{{"weights", t.weights(layer.input(1), "the weights of a convolution")}};
  if (with_bias) blobs.push_back({"biases", t.weights(layer.input(2), "the bias")});
  const Value x = t.reshape(t.floats(layer.input(0)), widened(sizes_of(layer.input(0))));
  return t.reshape(t.add(std::string(layer.op().name()), std::move(attributes), {x}, widened(shape), std::move(blobs)),
                   shape);
}

Values convolution(Translation& t, const Layer& layer, const Convolution& op) {
  const Value bias = layer.optional_input(2);
  const bool with_bias = bias && bias.constant() != nullptr;
  const Value y =
      filter(t, layer, op.window.resolved(layer.input(0).shape()), op.groups, sizes_of(layer.output()), with_bias);
  return {bias && !with_bias ? add_bias(t, y, bias) : y};
}

/// Output padding comes off the end pads. What is left of it holds only the bias, and needs a Pad layer.
Values deconvolution(Translation& t, const Layer& layer, const Deconvolution& op) {
  Window window = op.window;
  Ints shape = sizes_of(layer.output());
  Ints beyond(shape.size());
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const std::int64_t end = window.pads_end[axis] - op.output_padding[axis];
    window.pads_end[axis] = std::max<std::int64_t>(end, 0);
    beyond[axis + 2] = std::max<std::int64_t>(-end, 0);
    shape[axis + 2] -= beyond[axis + 2];
    if (shape[axis + 2] <= 0) refuse("the pads leave nothing of the output but its padding");
  }
  const Value bias = layer.optional_input(2);
  const Ints none(shape.size());
  const bool with_bias = bias && bias.constant() != nullptr && beyond == none;
  const Value y = t.pad(filter(t, layer, window, op.groups, shape, with_bias), none, beyond);
  return {bias && !with_bias ? add_bias(t, y, bias) : y};
}

/// Lays each window's elements side by side, so that a plain window sees what a dilated one would. Padding is replaced
/// by another element of the same window, which leaves a maximum as it is.
Value undilated(Translation& t, Value x, const Ints& output, Window& window) {
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const std::int64_t step = std::exchange(window.dilations[axis], 1);
    if (step == 1) continue;
    const std::int64_t size = x.shape()[axis + 2].value();
    require(checked_multiply(output[axis + 2], window.kernel[axis]) <= 1 << 24,
            "the dilated window is too large for IR v7");
    Ints places;
    for (std::int64_t position = 0; position < output[axis + 2]; ++position) {
      const std::int64_t start = position * window.strides[axis] - window.pads_begin[axis];
      const std::int64_t first = start >= 0 ? start : start + (step - 1 - start) / step * step;
      require(first < std::min(size, start + window.kernel[axis] * step), "a window holds nothing but padding");
      for (std::int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
        const std::int64_t place = start + tap * step;
        places.push_back(place >= 0 && place < size ? place : first);
      }
    }
    x = t.gather(x, t.list(places), axis + 2);
    window.strides[axis] = window.kernel[axis];
    window.pads_begin[axis] = window.pads_end[axis] = 0;
  }
  return x;
}

/// The engine of 2019 counts padding in an average only if both ends have the same; real zeros always count.
Value padded_outright(Translation& t, Value x, const Ints& output, Window& window) {
  x = t.pad(x, all_axes(window.pads_begin), all_axes(window.pads_end));
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const std::int64_t reach = (output[axis + 2] - 1) * window.strides[axis] + window.kernel[axis];
    window.pads_begin[axis] = 0;
    window.pads_end[axis] = std::max<std::int64_t>(reach - x.shape()[axis + 2].value(), 0);
  }
  return x;
}

Values pooling(Translation& t, const Layer& layer, const Pooling& op) {
  if (op.with_indices && !layer.output(1).uses().empty()) refuse("IR v7 has no layer that gives the indices of maxima");
  const bool is_max = op.method == Pooling::Method::max;
  const Ints shape = widened(sizes_of(layer.output()));
  Window window = widened(op.window.resolved(layer.input(0).shape()));
  Value x = t.reshape(t.floats(layer.input(0)), widened(sizes_of(layer.input(0))));
  bool round_up = op.round_up && op.window.auto_pad == Window::AutoPad::none;
  bool exclude_pad = is_max || op.exclude_pad || !window.has_padding();
  if (window.is_dilated()) {
    if (!is_max) refuse("IR v7 has no average over a dilated window");
    x = undilated(t, x, shape, window);
  }
  // The engine counts the padding rightly only if it lies evenly round an image.
  if (!exclude_pad && (round_up || window.pads_begin != window.pads_end || window.kernel.size() > 2)) {
    x = padded_outright(t, x, shape, window);
    exclude_pad = true;
    round_up = false;
  }
  Attributes attributes = window_attributes(window);
  attributes.insert(attributes.end(), {{"pool-method", std::string_view(is_max ? "max" : "avg")},
                                       {"exclude-pad", exclude_pad},
                                       {"rounding_type", std::string_view(round_up ? "ceil" : "floor")}});
  return {t.reshape(t.add("Pooling", std::move(attributes), {x}, shape), sizes_of(layer.output()))};
}

}  // namespace

std::span<const Lowering> convolution_lowerings() {
  static constexpr std::array kLowerings{
      lowering<Convolution, convolution>(),
      lowering<Deconvolution, deconvolution>(),
      lowering<Pooling, pooling>(),
  };
  return kLowerings;
}

}  // namespace onnx2ir::classic
