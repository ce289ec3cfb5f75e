#include <algorithm>
#include <utility>

#include "converter/lower/v11/rewrites.hpp"
#include "ir/layers/convolution.hpp"

namespace onnx2ir::v11 {

/// Runtimes disagree about a last window that overhangs the input. End padding says exactly what is meant.
Values pad_instead_of_rounding(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Pooling>();
  if (source == nullptr || !source->round_up) return {};
  Value x = layer.input(0);
  if (!x.shape().part(2, x.rank()).is_static()) return {};
  Pooling pooling = *source;
  Window& window = pooling.window;
  pooling.round_up = false;
  Ints overhang(window.rank());
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const std::int64_t reach =
        (layer.output().shape()[axis + 2].value() - 1) * window.strides[axis] + window.span(axis);
    overhang[axis] = reach - window.pads_begin[axis] - x.shape()[axis + 2].value() - window.pads_end[axis];
  }
  const bool overhangs = std::ranges::any_of(overhang, [](std::int64_t amount) { return amount > 0; });
  if (overhangs && !pooling.exclude_pad) {
    // The declared padding counts toward the average and the overhang does not, so the first becomes real zeros.
    const auto on_all_axes = [](Ints& pads) {
      Ints all = std::exchange(pads, Ints(pads.size(), 0));
      all.insert(all.begin(), 2, 0);
      return all;
    };
    if (window.has_padding()) x = b.pad(x, on_all_axes(window.pads_begin), on_all_axes(window.pads_end));
    pooling.exclude_pad = true;
  }
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    window.pads_end[axis] = std::max<std::int64_t>(window.pads_end[axis] + overhang[axis], 0);
  }
  return b.emit_all(pooling, {x});
}

/// The versions of MaxPool that know dilations, or drop a last window, always give indices too.
Values add_pooling_indices(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Pooling>();
  if (source == nullptr || source->method != Pooling::Method::max || source->with_indices) return {};
  if (!source->window.is_dilated() && !(source->round_up && source->window.may_start_in_padding())) return {};
  Pooling pooling = *source;
  pooling.with_indices = true;
  return {b.emit(pooling, layer.inputs())};
}

}  // namespace onnx2ir::v11
