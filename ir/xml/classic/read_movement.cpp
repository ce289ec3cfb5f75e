// Classic layers that only move elements. Most take their sizes from the output port.

#include <algorithm>
#include <array>

#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

/// The port decides, but a 0 or -1 that the file has and the port confirms is kept, so the batch size can still change.
Value reshape_to_port(Builder& b, const LayerReader& layer, const Ints& written) {
  const Value x = layer.data();
  Ints target = layer.output_shape();
  require(x.shape().element_count() == element_count(target), "cannot reshape {} to {}", x.shape(), Shape(target));
  bool has_remainder = false;
  for (std::size_t axis = 0; axis < std::min(written.size(), target.size()); ++axis) {
    if (written[axis] == 0 && axis < x.rank() && x.shape()[axis] == target[axis]) target[axis] = 0;
    if (written[axis] == -1 && !std::exchange(has_remainder, true)) target[axis] = -1;
  }
  return b.emit(Reshape{.zero_copies = true}, {x, b.list(target)});
}

Values reshape(Builder& b, const LayerReader& layer) {
  const bool has_list = layer.input_count() > 1 && layer.raw(1).constant() != nullptr;
  return {reshape_to_port(b, layer, has_list ? layer.constant_ints(1) : layer->integers("dim", {}))};
}

Values flatten(Builder& b, const LayerReader& layer) {
  Ints written(layer.axis(0), 0);
  written.push_back(-1);
  return {reshape_to_port(b, layer, written)};
}

Values squeeze_or_unsqueeze(Builder& b, const LayerReader& layer) { return {reshape_to_port(b, layer, {-1})}; }

Values copy(Builder& /*b*/, const LayerReader& layer) { return {layer.data()}; }

Values shape(Builder& b, const LayerReader& layer) { return {b.shape_of(layer.raw(0))}; }

Values permute(Builder& b, const LayerReader& layer) { return {b.permute(layer.data(), layer->integers("order"))}; }

Values concat(Builder& b, const LayerReader& layer) {
  Values pieces;
  for (std::size_t index = 0; index < layer.input_count(); ++index) pieces.push_back(layer.data(index));
  return {b.concat(std::move(pieces), layer->integer("axis", 1))};
}

std::int64_t output_size(const LayerReader& layer, std::size_t axis, std::size_t output = 0) {
  const Ints sizes = layer.output_shape(output);
  require(axis < sizes.size(), "an output has no axis {}", axis);
  return sizes[axis];
}

Values split(Builder& b, const LayerReader& layer) {
  const std::size_t axis = layer.axis(1);
  Ints sizes;
  for (std::size_t index = 0; index < layer->outputs.size(); ++index) sizes.push_back(output_size(layer, axis, index));
  return b.split(layer.data(), static_cast<std::int64_t>(axis), sizes);
}

Values crop(Builder& b, const LayerReader& layer) {
  const Value x = layer.data();
  const Ints axes = normalize_axes(layer->integers("axis"), x.rank());
  const Ints starts = layer->integers(layer->has("crop_begin") ? "crop_begin" : "offset");
  require(starts.size() == axes.size(), "has {} for {} axes", counted(starts.size(), "offset"), axes.size());
  Ints ends;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    require(starts[at] >= 0, "offset {} is negative", starts[at]);
    ends.push_back(checked_add(starts[at], output_size(layer, axes[at])));
  }
  return {b.emit(Slice{}, {x, b.list(starts), b.list(ends), b.list(Ints(axes.size(), 1)), b.list(axes)})};
}

Value sliced(Builder& b, Value x, std::int64_t axis, std::optional<std::int64_t> first, std::optional<std::int64_t> end,
             std::int64_t step) {
  if (!first && !end && step == 1) return x;
  const std::int64_t far = step < 0 ? -Builder::kToTheEnd : Builder::kToTheEnd;
  return b.slice(x, axis, first.value_or(-far), end.value_or(far), step == 0 ? 1 : step);
}

/// TensorFlow's, except that a 1 in `begin_mask` or `end_mask` means that the bound counts.
Values strided_slice(Builder& b, const LayerReader& layer) {
  Value y = layer.data();
  const Ints begin = layer.constant_ints(1);
  const auto list = [&](std::size_t index, std::int64_t otherwise) {
    Ints values = index < layer.input_count() ? layer.constant_ints(index) : Ints();
    values.resize(begin.size(), otherwise);
    return values;
  };
  const auto mask = [&](std::string_view key, std::int64_t otherwise) {
    Ints bits = layer->integers(key, {});
    bits.resize(begin.size(), otherwise);
    return bits;
  };
  require(begin.size() <= kMaxRank, "has more than {} bounds", kMaxRank);
  const Ints end = list(2, Builder::kToTheEnd);
  const Ints steps = list(3, 1);
  const Ints has_begin = mask("begin_mask", 1);
  const Ints has_end = mask("end_mask", 1);
  const Ints ellipsis = mask("ellipsis_mask", 0);
  const Ints added = mask("new_axis_mask", 0);
  const Ints dropped = mask("shrink_axis_mask", 0);
  std::int64_t axis = 0;
  for (std::size_t at = 0; at < begin.size(); ++at) {
    if (ellipsis[at] != 0) {
      // The rest counts from the end.
      axis = -std::count(added.begin() + static_cast<std::ptrdiff_t>(at) + 1, added.end(), 0);
    } else if (added[at] == 0) {
      const auto bound = [at](const Ints& counts, const Ints& bounds) {
        return counts[at] != 0 ? std::optional(bounds[at]) : std::nullopt;
      };
      const std::optional<std::int64_t> first = bound(has_begin, begin);
      y = dropped[at] != 0 ? b.gather(y, b.list({first.value_or(0)}), axis)
                           : sliced(b, y, axis, first, bound(has_end, end), steps[at]);
      ++axis;
    }
  }
  return {y};
}

Values pad(Builder& b, const LayerReader& layer) {
  constexpr std::array<std::string_view, 4> kModes{"constant", "edge", "reflect", "symmetric"};
  const std::string name = layer->text("pad_mode", "constant");
  const auto mode = std::ranges::find(kModes, name);
  require(mode != kModes.end(), "pad_mode {} is not supported", quote(name));
  const Value x = layer.data();
  return {b.emit(Pad{static_cast<Pad::Mode>(mode - kModes.begin())},
                 {x, b.list(layer->integers("pads_begin")), b.list(layer->integers("pads_end")),
                  b.scalar(x.element(), layer->single("pad_value", 0))})};
}

Values tile(Builder& b, const LayerReader& layer) {
  Ints repeats(layer.raw(0).rank(), 1);
  repeats[layer.axis(1)] = layer->integer("tiles");
  return {b.emit(Tile{}, {layer.data(), b.list(repeats)})};
}

Values broadcast(Builder& b, const LayerReader& layer) {
  return {b.broadcast(layer.data(), b.list(layer.output_shape()))};
}

Values fill(Builder& b, const LayerReader& layer) { return {b.broadcast(layer.data(1), b.list(layer.output_shape()))}; }

Values gather(Builder& b, const LayerReader& layer) {
  const Value x = layer.data();
  const Value indices = layer.raw(1);
  return {b.gather(x, is_integer(indices.element()) ? indices : b.cast(indices, ElementType::i32),
                   layer->integer("axis", 0))};
}

Values one_hot(Builder& b, const LayerReader& layer) {
  const Value indices = b.cast(layer.raw(0), ElementType::i64);
  const std::size_t axis = normalize_axis(layer->integer("axis", -1), indices.rank() + 1);
  const Value classes = b.along_axis(b.iota(b.list({output_size(layer, axis)})), axis, indices.rank() + 1);
  const Value hit = b.equal(b.unsqueeze(indices, {static_cast<std::int64_t>(axis)}), classes);
  return {b.select(hit, b.scalar(ElementType::f32, layer->single("on_value", 1)), layer->single("off_value", 0))};
}

/// Views the input as `view`, permutes that, and gives it the port's shape.
Values shuffled(Builder& b, const LayerReader& layer, const Ints& view, Ints order) {
  return {b.reshape(b.permute(b.reshape(layer.data(), view), std::move(order)), layer.output_shape())};
}

/// The size of `axis`, cut into `parts`.
std::int64_t part_of(const LayerReader& layer, std::int64_t axis, std::int64_t parts) {
  const std::int64_t size = layer.raw(0).dim(axis).value();
  require(parts > 0 && size % parts == 0, "a size of {} cannot be cut into {} parts", size, parts);
  return size / parts;
}

Values shuffle_channels(Builder& b, const LayerReader& layer) {
  const std::size_t axis = layer.axis(1);
  const std::int64_t groups = layer->integer("group", 1);
  const std::int64_t outer = layer.raw(0).shape().part(0, axis).element_count().value();
  return shuffled(b, layer, {outer, groups, part_of(layer, static_cast<std::int64_t>(axis), groups), -1}, {0, 2, 1, 3});
}

Values depth_to_space(Builder& b, const LayerReader& layer) {
  const std::int64_t block = layer->integer("block_size", 1);
  const std::int64_t channels = part_of(layer, -3, checked_multiply(block, block));
  return shuffled(b, layer, {-1, block, block, channels, part_of(layer, -2, 1), part_of(layer, -1, 1)},
                  {0, 3, 4, 1, 5, 2});
}

Values space_to_depth(Builder& b, const LayerReader& layer) {
  const std::int64_t block = layer->integer("block_size", 1);
  const Ints view{-1, part_of(layer, -3, 1), part_of(layer, -2, block), block, part_of(layer, -1, block), block};
  return shuffled(b, layer, view, {0, 3, 5, 1, 2, 4});
}

/// Darknet's order, which is not that of SpaceToDepth.
Values reorg_yolo(Builder& b, const LayerReader& layer) {
  const std::int64_t stride = layer->integers("stride").front();
  const std::int64_t channels = part_of(layer, 1, checked_multiply(stride, stride));
  return shuffled(b, layer, {-1, channels, part_of(layer, 2, 1), stride, part_of(layer, 3, 1), stride},
                  {0, 3, 5, 1, 2, 4});
}

/// Model Optimizer wrote it to reverse whole sequences.
Values reverse_sequence(Builder& b, const LayerReader& layer) {
  const Value x = layer.data();
  const std::int64_t axis = layer->integer("seq_axis", 1);
  for (const std::int64_t length : layer.constant_ints(1)) {
    require(x.dim(axis) == length, "reversing part of a sequence is not supported");
  }
  return {b.slice(x, axis, -1, -Builder::kToTheEnd, -1)};
}

}  // namespace

std::span<const Reading> movement_readings() {
  static constexpr std::array kReadings{
      Reading{"broadcast", broadcast},
      Reading{"concat", concat},
      Reading{"copy", copy},
      Reading{"crop", crop},
      Reading{"depthtospace", depth_to_space},
      Reading{"fill", fill},
      Reading{"flatten", flatten},
      Reading{"gather", gather},
      Reading{"onehot", one_hot},
      Reading{"pad", pad},
      Reading{"permute", permute},
      Reading{"reorgyolo", reorg_yolo},
      Reading{"reshape", reshape},
      Reading{"reversesequence", reverse_sequence},
      Reading{"shape", shape},
      Reading{"shufflechannels", shuffle_channels},
      Reading{"slice", split},
      Reading{"spacetodepth", space_to_depth},
      Reading{"split", split},
      Reading{"squeeze", squeeze_or_unsqueeze},
      Reading{"stridedslice", strided_slice},
      Reading{"tile", tile},
      Reading{"unsqueeze", squeeze_or_unsqueeze},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
