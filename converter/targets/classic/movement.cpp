// Layers that only move elements.

#include <algorithm>
#include <array>

#include "converter/targets/classic/translation.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::classic {
namespace {

/// Bounds a list of indices that stands in for a stride or a border.
constexpr std::int64_t kMostIndices = 1 << 24;

template <class L>
Values reshape(Translation& t, const Layer& layer, const L& /*op*/) {
  return {t.reshape(t.held(layer.input(0)), sizes_of(layer.output()))};
}

Values permute(Translation& t, const Layer& layer, const Permute& op) {
  return {t.permute(t.held(layer.input(0)), op.order)};
}

Values broadcast(Translation& t, const Layer& layer, const Broadcast& /*op*/) {
  return {t.broadcast(t.held(layer.input(0)), sizes_of(layer.output()))};
}

Values tile(Translation& t, const Layer& layer, const Tile& /*op*/) {
  return {t.tile(t.held(layer.input(0)), Translation::ints(layer.input(1), "the repeats"))};
}

Values concat(Translation& t, const Layer& layer, const Concat& op) {
  Values pieces = layer.inputs();
  std::erase_if(pieces, [](Value piece) { return piece.shape().element_count() == 0; });
  require(!pieces.empty(), "IR v7 cannot hold an empty tensor");
  return {t.concat(t.alike(pieces), op.axis)};
}

/// A piece that nothing reads would become an output of the network, so then each of the others is a Crop.
Values split(Translation& t, const Layer& layer, const Split& op) {
  const Value x = t.held(layer.input(0));
  Values pieces = layer.outputs();
  if (pieces.size() == 1 || std::ranges::any_of(pieces, [](Value piece) { return piece.uses().empty(); })) {
    Ints offsets(x.rank());
    for (Value& piece : pieces) {
      const Ints shape = sizes_of(piece);
      piece = piece.uses().empty() ? Value() : t.crop(x, offsets, shape);
      offsets[op.axis] += shape[op.axis];
    }
    return pieces;
  }
  const bool fits = x.rank() >= 2 && x.rank() <= kMostAxes;
  const auto working = [&](Value value) { return fits ? sizes_of(value) : around(sizes_of(value), op.axis); };
  ClassicLayer whole{"Split", {{"axis", fits ? op.axis : 2}}};
  for (const Value piece : pieces) whole.outputs.push_back({x.element(), Shape(working(piece))});
  Values results = t.add_all(std::move(whole), {t.reshape(x, working(x))});
  for (std::size_t index = 0; index < results.size(); ++index)
    results[index] = t.reshape(results[index], sizes_of(pieces[index]));
  return results;
}

/// A Crop, and a Gather for each axis whose step is not 1.
Values slice(Translation& t, const Layer& layer, const Slice& /*op*/) {
  Value x = t.held(layer.input(0));
  const Ints starts = Translation::ints(layer.input(1), "the bounds of a slice");
  const Ints ends = Translation::ints(layer.input(2), "the bounds of a slice");
  const Ints steps = Translation::ints(layer.input(3), "the steps of a slice");
  const Ints axes = normalize_axes(Translation::ints(layer.input(4), "the axes of a slice"), x.rank());
  Ints offsets(x.rank());
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const auto [first, count] = Slice::extent(x.dim(axes[at]).value(), starts[at], ends[at], steps[at]);
    if (steps[at] == 1 || count <= 1) {
      offsets[axes[at]] = first;
      continue;
    }
    require(count <= kMostIndices, "the slice is too long for IR v7");
    Ints places(count);
    for (std::int64_t index = 0; index < count; ++index) places[index] = first + index * steps[at];
    x = t.gather(x, t.list(places), axes[at]);
  }
  return {t.crop(x, offsets, sizes_of(layer.output()))};
}

/// The old Gather gives zeros for a negative index.
Values gather(Translation& t, const Layer& layer, const Gather& op) {
  const Value x = t.held(layer.input(0));
  const std::int64_t size = x.shape()[op.axis].value();
  Value indices = t.held(layer.input(1));
  if (t.range(layer.input(1)).low < 0 && indices.constant() != nullptr) {
    Builder& b = t.constants();
    indices = b.cast(indices, ElementType::i32);
    indices = b.select(b.less(indices, 0), b.add(indices, size), indices);
  } else if (t.range(layer.input(1)).low < 0) {
    indices = t.convert(indices, ElementType::i32);
    indices = t.eltwise("sub", indices, t.eltwise("mul", t.eltwise("less", indices, 0), static_cast<double>(-size)));
  }
  return {t.gather(x, indices, op.axis)};
}

/// Where position `place` of a padded axis, counted from the first real element, takes its value from.
std::int64_t border_source(Pad::Mode mode, std::int64_t place, std::int64_t size) {
  if (mode == Pad::Mode::edge || size == 1) return std::clamp<std::int64_t>(place, 0, size - 1);
  const std::int64_t period = mode == Pad::Mode::reflect ? 2 * size - 2 : 2 * size;
  const std::int64_t phase = (place % period + period) % period;
  if (phase < size) return phase;
  return mode == Pad::Mode::reflect ? period - phase : period - 1 - phase;
}

/// For what the Pad layer cannot do: integers, a value that is not constant, and a mirror image wider than its source.
Value pad_axis(Translation& t, Value x, Value filler, Pad::Mode mode, std::size_t axis, std::int64_t begin,
               std::int64_t end) {
  Ints shape = sizes_of(x);
  const std::int64_t size = shape[axis];
  if (mode != Pad::Mode::constant) {
    require(begin + size + end <= kMostIndices, "the padded axis is too long for IR v7");
    Ints places;
    for (std::int64_t place = -begin; place < size + end; ++place) places.push_back(border_source(mode, place, size));
    return t.gather(x, t.list(places), axis);
  }
  Values pieces{x};
  if (shape[axis] = begin; begin > 0) pieces.insert(pieces.begin(), t.broadcast(filler, shape));
  if (shape[axis] = end; end > 0) pieces.push_back(t.broadcast(filler, shape));
  return t.concat(pieces, axis);
}

Values pad(Translation& t, const Layer& layer, const Pad& op) {
  constexpr std::array<std::string_view, 4> kModes{"constant", "edge", "reflect", "symmetric"};
  Ints begin = Translation::ints(layer.input(1), "the pads");
  Ints end = Translation::ints(layer.input(2), "the pads");
  const Values operands = t.alike({layer.input(0), layer.input(3)});
  const Value filler = operands[1];
  const bool mirrors = op.mode == Pad::Mode::reflect || op.mode == Pad::Mode::symmetric;
  bool suits = filler.element() == ElementType::f32 && (op.mode != Pad::Mode::constant || filler.constant() != nullptr);
  Ints offsets;
  Ints kept = sizes_of(layer.input(0));
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    offsets.push_back(std::max<std::int64_t>(-begin[axis], 0));
    kept[axis] -= offsets.back() + std::max<std::int64_t>(-end[axis], 0);
    require(kept[axis] > 0, "IR v7 cannot hold an empty tensor, which is what negative pads leave");
    for (Ints* amounts : {&begin, &end}) (*amounts)[axis] = std::max<std::int64_t>((*amounts)[axis], 0);
    if (mirrors && std::max(begin[axis], end[axis]) >= kept[axis]) suits = false;
  }
  Value y = t.crop(operands[0], offsets, kept);
  if (suits) {
    const double value = filler.constant() != nullptr ? filler.constant()->double_at(0) : 0;
    return {t.pad(y, begin, end, kModes.at(static_cast<std::size_t>(op.mode)), static_cast<float>(value))};
  }
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (begin[axis] + end[axis] > 0) y = pad_axis(t, y, t.reshape(filler, {}), op.mode, axis, begin[axis], end[axis]);
  }
  return {y};
}

}  // namespace

std::span<const Lowering> movement_lowerings() {
  static constexpr std::array kLowerings{
      lowering<Broadcast, broadcast>(),
      lowering<Concat, concat>(),
      lowering<Gather, gather>(),
      lowering<Pad, pad>(),
      lowering<Permute, permute>(),
      lowering<Reshape, reshape<Reshape>>(),
      lowering<Slice, slice>(),
      lowering<Split, split>(),
      lowering<Squeeze, reshape<Squeeze>>(),
      lowering<Tile, tile>(),
      lowering<Unsqueeze, reshape<Unsqueeze>>(),
  };
  return kLowerings;
}

}  // namespace onnx2ir::classic
