// Operations that reshape, cut, join or pick.
#include <algorithm>
#include <array>
#include <iterator>
#include "converter/foreign_ir/operations.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::foreign {
namespace {

constexpr std::int64_t kLargestBlock = 1024;

/// The places of a mask's entries that are set.
Ints set_places(const Ints& mask) {
  Ints places = index_range(0, mask.size());
  std::erase_if(places, [&mask](std::int64_t place) { return mask[place] == 0; });
  return places;
}

Values split(Builder& b, const NetLayer& source, const Values& inputs) {
  const std::int64_t count = source.integer("num_splits");
  require(count == std::ssize(source.outputs), "needs {} outputs", count);
  const std::size_t axis = constant_axis(inputs, 1);
  const Value size = b.div(b.dim(inputs[0], static_cast<std::int64_t>(axis)), count);
  return b.emit_all(Split{axis}, {inputs[0], b.concat(Values(count, size))});
}

/// A size of -1 stands for what remains.
Values variadic_split(Builder& b, const NetLayer& source, const Values& inputs) {
  if (xml::is_never_negative(operand(inputs, 2))) return {};
  const std::size_t axis = constant_axis(inputs, 1);
  const Value sizes = b.reshape(integers(b, inputs, 2), Ints{std::ssize(source.outputs)});
  const Value rest =
      b.sub(b.dim(inputs[0], static_cast<std::int64_t>(axis)), b.reduce(Reduce::Operation::sum, b.max(sizes, 0), {0}));
  return b.emit_all(Split{axis}, {inputs[0], b.select(b.less(sizes, 0), rest, sizes)});
}

/// Without axes, all that are 1 go. One that is listed but is not 1 stays.
Values squeeze(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const bool has_axes = inputs.size() > 1 && inputs[1].shape().element_count() != 0;
  if (has_axes && inputs[1].constant() == nullptr) return {};
  Ints axes = has_axes ? constant_ints(inputs, 1) : index_range(0, x.rank());
  for (std::int64_t& axis : axes) axis = static_cast<std::int64_t>(normalize_axis(axis, x.rank()));
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  std::erase_if(axes, [x](std::int64_t axis) { return !x.dim(axis).may_equal(1); });
  const bool is_certain = (has_axes && !source.flag("allow_axis_skip", false)) ||
                          std::ranges::all_of(axes, [x](std::int64_t axis) { return x.dim(axis).is_static(); });
  if (!is_certain)
    throw Error("the rank of the result depends on sizes that are known only at run time",
                "convert the original model with fixed sizes");
  return {b.squeeze(x, axes)};
}

Values transpose(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  if (operand(inputs, 1).shape().element_count() != 0) return {};
  return apply_operator(b, "Transpose", {inputs[0]});
}

Values tile(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const std::int64_t surplus = operand(inputs, 1).shape().element_count().value() - static_cast<std::int64_t>(x.rank());
  if (surplus == 0) return {};
  if (surplus > 0) return {b.emit(Tile{}, {b.unsqueeze(x, index_range(0, surplus)), inputs[1]})};
  return {b.emit(Tile{}, {x, b.concat({b.list(Ints(-surplus, 1)), integers(b, inputs, 1)})})};
}

Values broadcast(Builder& b, const NetLayer& source, const Values& inputs) {
  if (lower_case(source.text("mode", "numpy")) != "explicit") return {};
  const Ints kept = constant_ints(inputs, 2);
  Ints added = index_range(0, inputs[1].dim(0).value());
  std::erase_if(added, [&kept](std::int64_t axis) { return std::ranges::count(kept, axis) > 0; });
  return {b.broadcast(b.unsqueeze(inputs[0], added), inputs[1])};
}

/// The entries of its lists are those of a NumPy index: a range, one place, a new axis, or an ellipsis.
Values strided_slice(Builder& b, const NetLayer& source, const Values& inputs) {
  Value x = operand(inputs, 0);
  const auto count = static_cast<std::size_t>(operand(inputs, 1).shape().element_count().value());
  const auto mask = [&](std::string_view name) {
    Ints bits = source.integers(name, {});
    bits.resize(count);
    return bits;
  };
  const Ints adds = mask("new_axis_mask");
  const Ints drops = mask("shrink_axis_mask");
  const Ints skips = mask("ellipsis_mask");
  if (adds == Ints(count) && drops == adds && skips == adds && (inputs.size() < 4 || inputs[3].constant() != nullptr))
    return {};
  const std::int64_t skipped = static_cast<std::int64_t>(x.rank() + set_places(adds).size() + 1 - count);
  std::int64_t axis = 0;
  for (std::size_t at = 0; at < count; axis += skips[at++] != 0 ? skipped : 1) {
    if (skips[at] != 0) continue;
    if (adds[at] != 0) {
      x = b.unsqueeze(x, {axis});
      continue;
    }
    const auto bound = [&](std::size_t input) { return entry(b, integers(b, inputs, input), at); };
    if (drops[at] != 0) {
      x = b.gather(x, b.reshape(mask("begin_mask")[at] != 0 ? b.list({0}) : bound(1), Ints{}), axis--);
      continue;
    }
    const Value step = inputs.size() > 3 ? bound(3) : b.list({1});
    const auto extreme = [&](std::int64_t forward) {
      return b.select(b.less(0, step), b.list({forward}), b.list({-1 - forward}));
    };
    x = b.emit(Slice{}, {x, mask("begin_mask")[at] != 0 ? extreme(0) : bound(1),
                         mask("end_mask")[at] != 0 ? extreme(Builder::kToTheEnd) : bound(2), step, b.list({axis})});
  }
  return {x};
}

Values slice(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  require(inputs.size() >= 4, "needs bounds and steps");
  const Value axes = inputs.size() > 4 ? integers(b, inputs, 4) : b.iota(b.dim(inputs[1], 0));
  return {b.emit(Slice{}, {inputs[0], integers(b, inputs, 1), integers(b, inputs, 2), integers(b, inputs, 3), axes})};
}

/// Replaces the slices along an axis that a list or a scalar names.
Value replace_slices(Builder& b, Value x, std::size_t axis, Value places, Value slices) {
  const Value list = from_the_front(b, b.reshape(places, Ints{-1}), b.dim(x, static_cast<std::int64_t>(axis)));
  const Value shape = shape_with(b, x, axis, b.dim(list, 0));
  return b.emit(ScatterElements{axis},
                {x, b.broadcast(b.along_axis(list, axis, x.rank()), shape), b.reshape(slices, shape)});
}

Values scatter_update(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return {replace_slices(b, operand(inputs, 0), constant_axis(inputs, 3), integers(b, inputs, 1), inputs[2])};
}

Values slice_scatter(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const Value numbered = b.reshape(b.iota(b.dim_product(x, index_range(0, x.rank()))), b.shape_of(x));
  Values operands(inputs.begin() + 1, inputs.end());
  operands.at(0) = numbered;
  const Value places = slice(b, source, operands)[0];
  return {b.reshape(replace_slices(b, b.reshape(x, Ints{-1}), 0, places, inputs[1]), b.shape_of(x))};
}

/// The first `batch_dims` axes of the indices go with those of the data.
Values gather(Builder& b, const NetLayer& source, const Values& inputs) {
  std::int64_t batch_axes = source.integer("batch_dims", 0);
  if (batch_axes < 0) batch_axes += static_cast<std::int64_t>(operand(inputs, 1).rank());
  if (batch_axes == 0) return {};
  const Value x = inputs[0];
  const auto axis = static_cast<std::int64_t>(constant_axis(inputs, 2));
  const Value indices = from_the_front(b, integers(b, inputs, 1), b.dim(x, axis));
  require(batch_axes > 0 && batch_axes <= axis, "batch_dims is beyond the axis");
  const Value outer = b.dims(x, index_range(0, axis));
  const Value picks = b.dims(indices, index_range(batch_axes, indices.rank()));
  const Value spread = b.broadcast(b.unsqueeze(indices, index_range(batch_axes, axis)), b.concat({outer, picks}));
  return {b.emit(GatherND{static_cast<std::size_t>(axis)}, {x, b.unsqueeze(spread, {-1})})};
}

Values reverse(Builder& b, const NetLayer& source, const Values& inputs) {
  const bool is_mask = choice_index(source, "mode", std::to_array<std::string_view>({"index", "mask"})) == 1;
  Value x = operand(inputs, 0);
  for (const std::int64_t axis : is_mask ? set_places(constant_ints(inputs, 1)) : constant_ints(inputs, 1))
    x = b.slice(x, axis, -1, -Builder::kToTheEnd, -1);
  return {x};
}

Values reverse_sequence(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const std::size_t time = normalize_axis(source.integer("seq_axis", 1), x.rank());
  const Value lengths =
      b.along_axis(integers(b, inputs, 1), normalize_axis(source.integer("batch_axis", 0), x.rank()), x.rank());
  const Value steps = positions_along(b, x, time);
  const Value places = b.select(b.less(steps, lengths), b.sub(b.sub(lengths, 1), steps), steps);
  return {b.emit(GatherElements{time}, {x, b.broadcast(places, b.shape_of(x))})};
}

Values roll(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  Value x = operand(inputs, 0);
  const Ints axes = constant_ints(inputs, 2);
  const Value shifts = b.broadcast(integers(b, inputs, 1), b.list({std::ssize(axes)}));
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const Value size = b.dim(x, axes[at]);
    const Value cut = b.sub(size, b.eltwise(Eltwise::Operation::floor_mod, entry(b, shifts, at), size));
    x = b.concat({b.slice(x, axes[at], cut, size), b.slice(x, axes[at], b.list({0}), cut)}, axes[at]);
  }
  return {x};
}

Values depth_and_space(Builder& b, const NetLayer& source, const Values& inputs) {
  const bool is_depth_first =
      choice_index(source, "mode", std::to_array<std::string_view>({"blocks_first", "depth_first"})) == 1;
  const std::int64_t block = source.integer("block_size", 1);
  const Value x = operand(inputs, 0);
  if (source.type == "DepthToSpace")
    return apply_operator(b, source.type, inputs,
                          {{"blocksize", block}, {"mode", std::string(is_depth_first ? "CRD" : "DCR")}});
  const Value y = apply_operator(b, source.type, inputs, {{"blocksize", block}})[0];
  if (!is_depth_first) return {y};
  const Value blocks = b.reshape(y, shape_with(b, y, 1, b.concat({b.list({block * block}), b.dim(x, 1)})));
  return {b.reshape(b.swap_axes(blocks, 1, 2), b.shape_of(y))};
}

Values shuffle_channels(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const auto axis = static_cast<std::int64_t>(normalize_axis(source.integer("axis", 1), x.rank()));
  const Value groups = b.list({source.integer("group", 1)});
  const Value grouped = b.reshape(x, shape_with(b, x, axis, b.concat({groups, b.div(b.dim(x, axis), groups)})));
  return {b.reshape(b.swap_axes(grouped, axis, axis + 1), b.shape_of(x))};
}

/// One axis after another, from the last, gives the places within its blocks to the front of the batch.
Values space_to_batch(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  Value x = b.emit(
      Pad{}, {operand(inputs, 0), integers(b, inputs, 2), integers(b, inputs, 3), b.scalar(inputs[0].element(), 0)});
  const Ints blocks = constant_ints(inputs, 1);
  for (std::int64_t axis = std::ssize(blocks) - 1; axis > 0; --axis) {
    Values pieces;
    require(blocks[axis] > 0 && blocks[axis] <= kLargestBlock, "a block cannot have {} places", blocks[axis]);
    for (std::int64_t first = 0; first < blocks[axis]; ++first)
      pieces.push_back(b.slice(x, axis, first, Builder::kToTheEnd, blocks[axis]));
    x = b.concat(pieces);
  }
  return {x};
}

Values batch_to_space(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  Value x = operand(inputs, 0);
  const Ints blocks = constant_ints(inputs, 1);
  for (std::size_t axis = 1; axis < blocks.size(); ++axis) {
    const auto place = static_cast<std::int64_t>(axis);
    const Value batch = b.div(b.dim(x, 0), blocks[axis]);
    Ints order = index_range(1, x.rank() + 1);
    order.insert(order.begin() + place + 1, 0);
    const Value moved = b.permute(b.reshape(x, shape_with(b, x, 0, b.concat({b.list({blocks[axis]}), batch}))), order);
    x = b.reshape(moved, b.concat({batch, b.dims(x, index_range(1, axis)), b.mul(b.dim(x, place), blocks[axis]),
                                   b.dims(x, index_range(axis + 1, x.rank()))}));
  }
  return {
      b.emit(Pad{}, {x, b.sub(0, integers(b, inputs, 2)), b.sub(0, integers(b, inputs, 3)), b.scalar(x.element(), 0)})};
}

Values eye(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value rows = b.unsqueeze(b.iota(operand(inputs, 0)), {1});
  const Value ones = b.equal(b.add(rows, b.reshape(integers(b, inputs, 2), Ints{})), b.iota(inputs[1]));
  return as_declared(
      b, source, {inputs.size() > 3 ? b.broadcast(ones, b.concat({integers(b, inputs, 3), b.shape_of(ones)})) : ones});
}

/// Before opset 16, a negative index sets nothing.
Values one_hot(Builder& b, const NetLayer& source, const Values& inputs) {
  Value indices = integers(b, inputs, 0);
  const Value depth = b.reshape(integers(b, inputs, 1), Ints{});
  if (lower_case(source.text("negative_indices_mode", "")) == "normalize") indices = from_the_front(b, indices, depth);
  const std::size_t axis = normalize_axis(source.integer("axis"), indices.rank() + 1);
  const Value is_hot = b.equal(b.unsqueeze(indices, {static_cast<std::int64_t>(axis)}),
                               b.along_axis(b.iota(depth), axis, indices.rank() + 1));
  return {b.select(is_hot, operand(inputs, 2), operand(inputs, 3))};
}

Values unique(Builder& b, const NetLayer& source, const Values& inputs) {
  mapping::Attributes attributes{{"sorted", std::int64_t{source.flag("sorted", true)}}};
  if (inputs.size() > 1) attributes.push_back({"axis", static_cast<std::int64_t>(constant_axis(inputs, 1))});
  return as_declared(b, source, apply_operator(b, "Unique", {operand(inputs, 0)}, attributes, 4));
}

Values top_k(Builder& b, const NetLayer& source, const Values& inputs) {
  if (lower_case(source.text("sort", "value")) != "index") return {};
  const std::size_t axis = normalize_axis(source.integer("axis"), operand(inputs, 0).rank());
  const Value best = b.emit_all(TopK{axis, lower_case(source.text("mode")) == "min"}, inputs)[1];
  const Value places = b.emit(TopK{axis, true}, {best, inputs[1]});
  return as_declared(b, source, {b.emit(GatherElements{axis}, {inputs[0], places}), places});
}

Values columns_to_image(Builder& b, const NetLayer& source, const Values& inputs) {
  Ints pads = source.integers("pads_begin");
  std::ranges::copy(source.integers("pads_end"), std::back_inserter(pads));
  const bool has_batch = operand(inputs, 0).rank() == 3;
  const Value y = apply_operator(
      b, "Col2Im",
      {has_batch ? inputs[0] : b.unsqueeze(inputs[0], {0}), integers(b, inputs, 1), integers(b, inputs, 2)},
      {{"pads", pads}, {"strides", source.integers("strides")}, {"dilations", source.integers("dilations")}})[0];
  return {has_batch ? y : b.squeeze(y, {0})};
}

}  // namespace

std::span<const ReadRow> movement_readers() {
  static constexpr std::array kReaders{
      ReadRow{"BatchToSpace", batch_to_space},
      ReadRow{"Broadcast", broadcast},
      ReadRow{"Col2Im", columns_to_image},
      ReadRow{"DepthToSpace", depth_and_space},
      ReadRow{"Eye", eye},
      ReadRow{"Gather", gather},
      ReadRow{"OneHot", one_hot},
      ReadRow{"Reverse", reverse},
      ReadRow{"ReverseSequence", reverse_sequence},
      ReadRow{"Roll", roll},
      ReadRow{"ScatterUpdate", scatter_update},
      ReadRow{"ShuffleChannels", shuffle_channels},
      ReadRow{"Slice", slice},
      ReadRow{"SliceScatter", slice_scatter},
      ReadRow{"SpaceToBatch", space_to_batch},
      ReadRow{"SpaceToDepth", depth_and_space},
      ReadRow{"Split", split},
      ReadRow{"Squeeze", squeeze},
      ReadRow{"StridedSlice", strided_slice},
      ReadRow{"Tile", tile},
      ReadRow{"TopK", top_k},
      ReadRow{"Transpose", transpose},
      ReadRow{"Unique", unique},
      ReadRow{"VariadicSplit", variadic_split},
  };
  return kReaders;
}

}  // namespace onnx2ir::foreign
