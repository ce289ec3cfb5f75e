#include "mapping/ops/window.hpp"

namespace onnx2ir::mapping {

Window read_window(const OnnxNode& node, const Shape& input, Ints kernel) {
  using enum Window::AutoPad;
  Window window = Window::plain(std::move(kernel));
  if (const Ints* strides = node.find<Ints>("strides"); strides != nullptr && !strides->empty()) {
    window.strides = *strides;
  }
  if (const Ints* dilations = node.find<Ints>("dilations"); dilations != nullptr && !dilations->empty()) {
    window.dilations = *dilations;
  }
  const std::string auto_pad = node.text("auto_pad", "");
  const Ints* pads = node.find<Ints>("pads");
  if (!auto_pad.empty() && auto_pad != "NOTSET") {
    window.auto_pad = node.choice<Window::AutoPad>(
        "auto_pad", {{"VALID", none}, {"SAME_UPPER", same_upper}, {"SAME_LOWER", same_lower}});
  } else if (pads != nullptr && !pads->empty()) {
    require(pads->size() == 2 * window.rank(), "pads has {} values for {} spatial axes", pads->size(), window.rank());
    const auto middle = pads->begin() + std::ssize(window.kernel);
    window.pads_begin.assign(pads->begin(), middle);
    window.pads_end.assign(middle, pads->end());
  }
  window.validate(input);
  return window;
}

Ints read_kernel(const OnnxNode& node, Value weights) {
  const Ints* declared = node.find<Ints>("kernel_shape");
  return declared != nullptr && !declared->empty() ? *declared : weights.shape().part(2, weights.rank()).to_ints();
}

Convolution read_convolution(const OnnxNode& node, Value x, Value weights) {
  return {read_window(node, x.shape(), read_kernel(node, weights)).resolved(x.shape()), node.integer("group", 1)};
}

}  // namespace onnx2ir::mapping
