// Layers that pick or interpolate, where OpenVINO's operations cover less than they do.

#include <algorithm>
#include <limits>

#include "converter/lower/v11/rewrites.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/selection.hpp"
#include "ir/xml/v11/forms.hpp"
#include "mapping/ops/positions.hpp"

namespace onnx2ir::v11 {
namespace {

/// Interpolate is dependable on the spatial axes of images, and but for cubic filters on those of volumes.
bool suits_interpolate(const Resample& layer, std::size_t rank) {
  const bool is_volume = rank == 5 && layer.mode != Resample::Mode::cubic;
  return (rank == 4 || is_volume) && std::ranges::is_sorted(layer.axes) &&
         std::ranges::all_of(layer.axes, [](std::int64_t axis) { return axis >= 2; });
}

}  // namespace

Values arg_max_as_top_k(Builder& b, const Layer& layer) {
  const auto* source = layer.as<ArgMax>();
  if (source == nullptr) return {};
  return {b.emit_all(TopK{source->axis, source->minimum}, {layer.input(0), b.scalar(ElementType::i64, 1)}).back()};
}

/// OpenVINO also drops a box whose overlap equals the threshold, and reserves memory for as many boxes as are allowed.
Values adjust_suppression(Builder& b, const Layer& layer) {
  if (layer.as<NonMaxSuppression>() == nullptr) return {};
  Values inputs = layer.inputs();
  inputs[2] = b.max(b.min(b.cast(inputs[2], ElementType::i64), b.squeeze(b.dim(inputs[0], 1), {0})), 0);
  inputs[3] = b.max(b.mul(inputs[3], 1 + std::numeric_limits<float>::epsilon()), std::numeric_limits<float>::min());
  const TensorType chosen = layer.output().type();
  const Types outputs{chosen, {ElementType::f32, chosen.shape}, {ElementType::i64, Shape{1}}};
  return {b.emit(xml::Rearranged{layer.op(), outputs}, inputs)};
}

/// Every filter is separable, so any axis can be resized as the height of an image.
Values resample_as_images(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Resample>();
  if (source == nullptr || suits_interpolate(*source, layer.input(0).rank())) return {};
  Value x = layer.input(0);
  for (std::size_t index = 0; index < source->axes.size(); ++index) {
    const auto axis = static_cast<std::size_t>(source->axes[index]);
    Resample single = *source;
    single.axes = {2};
    Values inputs{b.unsqueeze(mapping::around_axis(b, x, axis), {0})};
    if (source->scales.empty()) {
      inputs.push_back(mapping::entry(b, layer.input(1), index));
    } else {
      single.scales = {source->scales[index]};
    }
    const Value image = b.emit(single, inputs);
    x = b.reshape(image, mapping::shape_with(b, x, axis, b.dim(image, 2)));
  }
  return {x};
}

}  // namespace onnx2ir::v11
