#include <algorithm>
#include <array>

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
      if (!excess.is_static()) throw Error("output_shape needs a static input size", "set it with --input");
      if (excess.value() < 0) layer.output_padding[axis] = (Dim(layer.output_padding[axis]) - excess).value();
    }
    const std::int64_t total = std::max<std::int64_t>(excess.value(), 0);
    window.pads_begin[axis] = window.auto_pad == Window::AutoPad::same_upper ? total / 2 : total - total / 2;
    window.pads_end[axis] = total - window.pads_begin[axis];
  }
  window.auto_pad = Window::AutoPad::none;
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
  if (wanted != nullptr || layer.window.auto_pad != Window::AutoPad::none) derive_pads(layer, x.shape(), wanted);
  return {b.emit(layer, with_optional_bias(node))};
}

constexpr std::array kRows{
    Row{"Conv", {1}, conv, "Convolution"},
    Row{"ConvTranspose", {1}, conv_transpose, "Deconvolution"},
};

}  // namespace

std::span<const Row> convolution_rows() { return kRows; }

}  // namespace onnx2ir::mapping
