#include <algorithm>
#include <array>

#include "ir/layers/slicing.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/window.hpp"

namespace onnx2ir::mapping {
namespace {

Values with_optional_bias(const OnnxNode& node) {
  Values inputs{node.input(0), node.input(1)};
  if (const Value bias = node.optional_input(2)) inputs.push_back(bias);
  return inputs;
}

Values conv(Builder& b, const OnnxNode& node) {
  return {b.emit(read_convolution(node, node.input(0), node.input(1)), with_optional_bias(node))};
}

/// Turns auto_pad, or a wanted output size, into pads. Without `wanted`, the output is the input times the stride.
void derive_pads(Deconvolution& layer, const Shape& input, const Ints* wanted) {
  Window& window = layer.window;
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    Dim excess = Dim(window.span(axis)) + layer.output_padding[axis] - window.strides[axis];
    if (wanted != nullptr) {
      excess = excess + input[axis + 2] * window.strides[axis] - (*wanted)[wanted->size() - window.rank() + axis];
      if (excess.value() < 0) layer.output_padding[axis] = (Dim(layer.output_padding[axis]) - excess).value();
    }
    const std::int64_t total = std::max<std::int64_t>(excess.value(), 0);
    window.pads_begin[axis] = window.auto_pad == Window::AutoPad::same_upper ? total / 2 : total - total / 2;
    window.pads_end[axis] = total - window.pads_begin[axis];
  }
  window.auto_pad = Window::AutoPad::none;
}

/// The same as `derive_pads`, for a size that is known only then.
Value cropped_at_run_time(Builder& b, const OnnxNode& node, Deconvolution layer, const Ints& wanted) {
  Window& window = layer.window;
  const bool is_upper = std::exchange(window.auto_pad, Window::AutoPad::none) == Window::AutoPad::same_upper;
  window.pads_begin = window.pads_end = Ints(window.rank());
  const Value whole = b.emit(layer, {node.input(0), node.input(1)});
  const Value sizes =
      b.concat({b.dims(whole, {0, 1}), b.list({wanted.end() - std::ssize(window.kernel), wanted.end()})});
  const Value growth = b.sub(sizes, b.shape_of(whole));
  const Value begin = b.div(b.sub(b.min(growth, 0), is_upper ? 0 : 1), 2);
  const Value y = b.reshape(b.emit(Pad{}, {whole, begin, b.sub(growth, begin), b.scalar(whole.element(), 0)}), sizes);
  return node.optional_input(2) ? b.add(y, b.along_axis(node.input(2), 1, y.rank())) : y;
}

Values conv_transpose(Builder& b, const OnnxNode& node) {
  const auto [x, weights] = node.inputs<2>();
  Deconvolution layer{read_window(node, x.shape(), read_kernel(node, weights)), node.integer("group", 1)};
  const std::size_t axes = layer.window.rank();
  layer.output_padding = node.attribute("output_padding", Ints(axes, 0));
  require(layer.output_padding.size() == axes, "output_padding needs {} values", axes);
  const Ints* wanted = node.find<Ints>("output_shape");
  require(wanted == nullptr || wanted->size() == axes || wanted->size() == axes + 2, "output_shape needs {} values",
          axes);
  if (wanted != nullptr && !x.shape().part(2, x.rank()).is_static())
    return {cropped_at_run_time(b, node, layer, *wanted)};
  if (wanted != nullptr || layer.window.auto_pad != Window::AutoPad::none) derive_pads(layer, x.shape(), wanted);
  return {b.emit(layer, with_optional_bias(node))};
}

}  // namespace

std::span<const Row> convolution_rows() {
  static constexpr std::array kRows{
      Row{"Conv", {1}, conv, "Convolution"},
      Row{"ConvTranspose", {1}, conv_transpose, "Deconvolution"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
