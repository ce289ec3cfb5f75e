// Deformable convolution, as ONNX defines it and as MMCV and MMDeploy export it.

#include <array>

#include "ir/layers/deformable.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/window.hpp"

namespace onnx2ir::mapping {
namespace {

/// The mask and the bias may be null.
Values emit_deformable(Builder& b, const DeformableConvolution& layer, Values inputs, Value mask, Value bias) {
  if (mask) inputs.push_back(mask);
  const Value y = b.emit(layer, std::move(inputs));
  return {bias && bias.shape().element_count() != 0 ? b.add(y, b.along_axis(bias, 1, y.rank())) : y};
}

Values deform_conv(Builder& b, const OnnxNode& node) {
  const auto [x, weights, offsets] = node.inputs<3>();
  const DeformableConvolution layer{read_convolution(node, x, weights), node.integer("offset_group", 1)};
  return emit_deformable(b, layer, {x, offsets, weights}, node.optional_input(4), node.optional_input(3));
}

/// Releases differ in how they spell the two group counts.
DeformableConvolution read_mmcv(const OnnxNode& node, Value weights) {
  Window window = Window::plain(read_kernel(node, weights));
  window.strides = node.attribute("stride", window.strides);
  window.dilations = node.attribute("dilation", window.dilations);
  window.pads_begin = window.pads_end = node.attribute("padding", window.pads_begin);
  node.ignore("im2col_step");
  return {{window, node.integer("groups", node.integer("group", 1))},
          node.integer("deform_groups", node.integer("deformable_groups", node.integer("deformable_group", 1)))};
}

Values mmcv_plain(Builder& b, const OnnxNode& node) {
  const auto [x, offsets, weights] = node.inputs<3>();
  require(!node.flag("bias"), "attribute 'bias' is set, but the operator has no bias");
  return emit_deformable(b, read_mmcv(node, weights), {x, offsets, weights}, {}, {});
}

Values mmcv_modulated(Builder& b, const OnnxNode& node) {
  const auto [x, offsets, mask, weights] = node.inputs<4>();
  return emit_deformable(b, read_mmcv(node, weights), {x, offsets, weights}, mask, node.optional_input(4));
}

constexpr std::string_view kLayer = DeformableConvolution::kName;
}  // namespace

std::span<const Row> deformable_rows() {
  static constexpr std::array kRows{
      Row{"DeformConv", {19}, deform_conv, kLayer},
      Row{"mmcv.MMCVDeformConv2d", {1}, mmcv_plain, kLayer},
      Row{"mmcv.MMCVModulatedDeformConv2d", {1}, mmcv_modulated, kLayer},
      Row{"mmdeploy.MMCVDeformConv2d", {1}, mmcv_plain, kLayer},
      Row{"mmdeploy.MMCVModulatedDeformConv2d", {1}, mmcv_modulated, kLayer},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
