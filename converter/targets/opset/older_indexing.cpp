// Indexing for releases whose operations take no negative indices, do not crop, or cannot combine updates.

#include <algorithm>
#include <limits>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/index_arithmetic.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;

/// The sizes that a layer's second input counts along, or null if that holds no indices.
Value indexed_sizes(Builder& b, const Layer& layer) {
  const Value x = layer.input(0);
  const auto size_of = [&](std::size_t axis) { return b.squeeze(b.dim(x, static_cast<std::int64_t>(axis)), {0}); };
  if (const auto* op = layer.as<Gather>()) return size_of(op->axis);
  if (const auto* op = layer.as<GatherElements>()) return size_of(op->axis);
  if (const auto* op = layer.as<ScatterElements>()) return size_of(op->axis);
  const std::size_t first = layer.is<GatherND>() ? layer.as<GatherND>()->batch_axes : 0;
  return b.dims(x, index_range(first, first + layer.input(1).dim(-1).value()));
}

/// The layer's inputs, with the indices counted from the front.
Values with_indices_from_the_front(Builder& b, const Layer& layer) {
  Values inputs = layer.inputs();
  if (!xml::is_never_negative(inputs[1])) inputs[1] = from_the_front(b, inputs[1], indexed_sizes(b, layer));
  return inputs;
}

}  // namespace

template <class L>
Values count_from_the_front(Builder& b, const Layer& layer) {
  if (!layer.is<L>() || xml::is_never_negative(layer.input(1))) return {};
  return b.emit_all(layer.op(), with_indices_from_the_front(b, layer));
}

template Values count_from_the_front<GatherElements>(Builder&, const Layer&);
template Values count_from_the_front<GatherND>(Builder&, const Layer&);
template Values count_from_the_front<ScatterND>(Builder&, const Layer&);

Values gather_from_the_front(Builder& b, const Layer& layer) {
  if (!layer.is<Gather>() || xml::is_never_negative(layer.input(1))) return {};
  return rearranged(b, layer, with_indices_from_the_front(b, layer), 1);
}

Values scatter_from_the_front(Builder& b, const Layer& layer) {
  const auto* op = layer.as<ScatterElements>();
  if (op == nullptr || op->combine != Combine::replace || xml::is_never_negative(layer.input(1))) return {};
  return rearranged(b, layer, with_indices_from_the_front(b, layer), 3);
}

Values merge_batch_axes(Builder& b, const Layer& layer) {
  const auto* op = layer.as<GatherND>();
  if (op == nullptr || op->batch_axes <= 1 || !layer.output().type().is_static()) return {};
  const auto merged = [&](Value x) {
    return b.reshape(x, b.concat({b.dim_product(x, index_range(0, op->batch_axes)),
                                  b.dims(x, index_range(op->batch_axes, x.rank()))}));
  };
  return {b.reshape(b.emit(GatherND{1}, {merged(layer.input(0)), merged(layer.input(1))}),
                    layer.output().shape().to_ints())};
}

Values slice_by_strides(Builder& b, const Layer& layer) {
  if (!layer.is<Slice>() || !layer.input(0).type().is_static() ||
      !std::all_of(layer.inputs().begin() + 1, layer.inputs().end(), std::mem_fn(&Value::constant))) {
    return {};
  }
  const Ints sizes = layer.input(0).shape().to_ints();
  Ints firsts(sizes.size(), 0);
  Ints ends = sizes;
  Ints steps(sizes.size(), 1);
  const auto given = [&layer](std::size_t input, std::size_t at) { return layer.input(input).constant()->int_at(at); };
  for (std::size_t at = 0; at < layer.input(4).constant()->size(); ++at) {
    const std::size_t axis = normalize_axis(given(4, at), sizes.size());
    const auto [first, count] = Slice::extent(sizes[axis], given(1, at), given(2, at), given(3, at));
    steps[axis] = count > 1 ? given(3, at) : 1;
    firsts[axis] = first;
    ends[axis] = first + (count - 1) * steps[axis] + (steps[axis] > 0 ? 1 : -1);
  }
  return rearranged(b, layer, {layer.input(0), b.list(firsts), b.list(ends), b.list(steps)}, 1);
}

Values crop_after_padding(Builder& b, const Layer& layer) {
  if (!layer.is<Pad>() || (xml::is_never_negative(layer.input(1)) && xml::is_never_negative(layer.input(2)))) return {};
  const Value begin = b.cast(layer.input(1), i64);
  const Value end = b.cast(layer.input(2), i64);
  const Value padded = b.emit(layer.op(), {layer.input(0), b.max(begin, 0), b.max(end, 0), layer.input(3)});
  const std::size_t rank = padded.rank();
  return {b.emit(Slice{}, {padded, b.max(b.sub(0, begin), 0), b.add(b.shape_of(padded), b.min(end, 0)),
                           b.list(Ints(rank, 1)), b.list(index_range(0, rank))})};
}

/// The indexed axes become one, along which whole rows are scattered.
Values scatter_rows(Builder& b, const Layer& layer) {
  const auto* op = layer.as<ScatterND>();
  if (op == nullptr || op->combine == Combine::replace) return {};
  const Values inputs = with_indices_from_the_front(b, layer);
  const auto depth = static_cast<std::size_t>(inputs[1].dim(-1).value());
  const Value indices = b.flatten(b.cast(inputs[1], i64), inputs[1].rank() - 1);
  Value rows = b.gather(indices, b.list({0}), 1);
  for (std::int64_t axis = 1; std::cmp_less(axis, depth); ++axis) {
    rows = b.add(b.mul(rows, b.dim(inputs[0], axis)), b.gather(indices, b.list({axis}), 1));
  }
  const Value updates = b.flatten(inputs[2], inputs[1].rank() - 1);
  const Value table = b.emit(ScatterElements{0, op->combine},
                             {b.flatten(inputs[0], depth), b.broadcast(rows, b.shape_of(updates)), updates});
  return {b.reshape(table, b.shape_of(inputs[0]))};
}

/// Every element looks at every update along the axis, so this is for small tensors alone.
Values combine_by_comparing(Builder& b, const Layer& layer) {
  constexpr std::int64_t kMostPairs = 1 << 24;
  const auto* op = layer.as<ScatterElements>();
  if (op == nullptr || op->combine == Combine::replace || layer.output().element() == boolean) return {};
  const auto axis = static_cast<std::int64_t>(op->axis);
  const Dim pairs = layer.input(1).shape().element_count() * layer.input(0).dim(axis);
  Shape covered = layer.input(1).shape();
  covered[axis] = layer.input(0).dim(axis);
  if (!pairs.is_static() || pairs.value() > kMostPairs || covered != layer.input(0).shape()) return {};

  const Values inputs = with_indices_from_the_front(b, layer);
  const Value x = b.unsqueeze(inputs[0], {axis + 1});
  const Value is_hit = b.equal(positions_along(b, x, op->axis), b.unsqueeze(b.cast(inputs[1], i64), {axis}));
  const Value updates = b.unsqueeze(inputs[2], {axis});
  const auto combined = [&](Reduce::Operation operation, ValueOrNumber neutral) {
    return b.reduce(operation, b.concat({x, b.select(is_hit, updates, neutral)}, axis + 1), {axis + 1}, false);
  };
  switch (op->combine) {
    case Combine::sum: return {combined(Reduce::Operation::sum, 0)};
    case Combine::prod: return {combined(Reduce::Operation::prod, 1)};
    default: return {combined(op->combine == Combine::min ? Reduce::Operation::min : Reduce::Operation::max, x)};
  }
}

/// The pieces that nothing reads then vanish.
Values slice_around_empty_pieces(Builder& b, const Layer& layer) {
  const std::optional<Ints> sizes = layer.is<Split>() ? constant_ints(layer.input(1)) : std::nullopt;
  return sizes && !sizes->empty() && std::ranges::min(*sizes) == 0 ? split_by_slicing(b, layer) : Values();
}

/// The plugin crops first, and reads beyond the tensor if nothing is left of it.
Values pad_before_deep_crop(Builder& b, const Layer& layer) {
  if (!layer.is<Pad>()) return {};
  const Shape& sizes = layer.input(0).shape();
  const Shape begin = layer.input(1).facts().contents().value_or(Shape(sizes.size(), Dim::unknown_integer()));
  const Shape end = layer.input(2).facts().contents().value_or(Shape(sizes.size(), Dim::unknown_integer()));
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto may_crop_all = [&](const Dim& amount, const Dim& opposite) {
      const Dim left = sizes[axis] + amount;
      const bool pads = !opposite.is_static() || opposite.value() > 0;
      return pads && !amount.is_size() && (!left.is_static() || left.value() <= 0);
    };
    if (may_crop_all(begin[axis], end[axis]) || may_crop_all(end[axis], begin[axis]))
      return crop_after_padding(b, layer);
  }
  return {};
}

}  // namespace onnx2ir::opset
