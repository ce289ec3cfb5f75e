#include <algorithm>
#include <utility>

#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::opset {
namespace {

/// Declared padding counts toward an average and an overhang does not, so the first becomes real zeros.
Value with_real_padding(Builder& b, Value x, Pooling& pooling) {
  const auto on_all_axes = [](Ints& pads) {
    Ints all = std::exchange(pads, Ints(pads.size(), 0));
    all.insert(all.begin(), 2, 0);
    return all;
  };
  pooling.exclude_pad = true;
  Window& window = pooling.window;
  return window.has_padding() ? b.pad(x, on_all_axes(window.pads_begin), on_all_axes(window.pads_end)) : x;
}

/// Rounding up is rounding down with nearly one more stride of padding, as long as no window starts in that.
Pooling with_room_for_overhang(Pooling pooling) {
  Window& window = pooling.window;
  pooling.round_up = false;
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    std::int64_t& end = window.pads_end[axis];
    end = std::max(end, std::min(end + window.strides[axis], window.span(axis)) - 1);
  }
  return pooling;
}

/// Once the padding is real, a last window that starts in it has to be cut off.
Value average_unknown_overhang(Builder& b, const Pooling& source, Value x) {
  Pooling pooling = source;
  const Value padded = with_real_padding(b, x, pooling);
  Value y = b.emit(pooling, {padded});
  for (std::int64_t axis = 0; source.window.may_start_in_padding() && axis < std::ssize(source.window.kernel); ++axis) {
    const std::int64_t stride = source.window.strides[axis];
    const Value starts = b.div(b.add(b.dim(x, axis + 2), source.window.pads_begin[axis] + stride - 1), stride);
    y = b.slice(y, axis + 2, b.list({0}), starts);
  }
  return y;
}

}  // namespace

/// Runtimes disagree about a last window that overhangs the input. End padding says exactly what is meant.
Values pad_instead_of_rounding(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Pooling>();
  if (source == nullptr || !source->round_up) return {};
  Value x = layer.input(0);
  if (!x.shape().part(2, x.rank()).is_static()) {
    if (!source->exclude_pad && source->method == Pooling::Method::average)
      return {average_unknown_overhang(b, *source, x)};
    // OpenVINO would take the Pad into the pooling, and then count the overhang too.
    const bool follows_pad = source->method == Pooling::Method::average && x.made_by<Pad>() != nullptr;
    return b.emit_all(with_room_for_overhang(*source), {follows_pad ? shielded(b, x) : x});
  }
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
  if (overhangs && !pooling.exclude_pad) x = with_real_padding(b, x, pooling);
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    window.pads_end[axis] = std::max<std::int64_t>(window.pads_end[axis] + overhang[axis], 0);
  }
  return b.emit_all(pooling, {x});
}

/// As a reduction, it stays right if the user gives the loaded model another image size.
Values reduce_instead_of_pooling(Builder& b, const Layer& layer) {
  const auto* pooling = layer.as<Pooling>();
  if (pooling == nullptr || pooling->with_indices || pooling->window.has_padding()) return {};
  const Value x = layer.input(0);
  if (!is_float(x.element()) || x.shape().part(2, x.rank()) != Shape(pooling->window.kernel)) return {};
  if (pooling->window.is_dilated() || x.shape().element_count() == 0) return {};
  const bool is_max = pooling->method == Pooling::Method::max;
  return {b.reduce(is_max ? Reduce::Operation::max : Reduce::Operation::mean, x, index_range(2, x.rank()))};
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

}  // namespace onnx2ir::opset
