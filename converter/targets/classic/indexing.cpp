// The classic IR reads by index only along one axis, so other ways of indexing are turned into that.

#include "ir/layers/indexing.hpp"

#include "converter/targets/classic/rewrites.hpp"
#include "runtime/evaluate.hpp"

namespace onnx2ir::classic {
namespace {

/// Bounds a table that holds a position for each element.
constexpr std::int64_t kMostPositions = 1 << 24;

std::int64_t count_of(const Shape& shape, std::size_t first, std::size_t last) {
  return shape.part(first, last).element_count().value();
}

bool is_small(Value x) { return x.shape().element_count().value() <= kMostPositions; }

/// As i32, counted from the front.
Value places_along(Builder& b, Value indices, const Dim& size) {
  const Value places = b.cast(indices, ElementType::i32);
  return b.add(places, b.mul(b.cast(b.less(places, 0), ElementType::i32), size.value()));
}

/// 0, `step`, 2 * `step` and so on, `count` times, along `axis` of a tensor of rank `rank`.
Value ramp(Builder& b, std::int64_t count, std::int64_t step, std::size_t axis, std::size_t rank) {
  return b.along_axis(b.mul(b.cast(b.iota(b.list({count})), ElementType::i32), step), axis, rank);
}

Value gather_elements(Builder& b, Value x, Value indices, std::size_t axis) {
  const Shape& shape = x.shape();
  const std::int64_t inner = count_of(shape, axis + 1, x.rank());
  const std::int64_t outer = count_of(shape, 0, axis);
  const Value places = b.reshape(places_along(b, indices, shape[axis]), {outer, -1, inner});
  const Value bases = b.add(ramp(b, outer, shape[axis].value() * inner, 0, 3), ramp(b, inner, 1, 2, 3));
  return b.gather(b.reshape(x, Ints{-1}), b.add(b.mul(places, inner), bases));
}

Value gather_nd(Builder& b, Value x, Value indices, std::size_t batch_axes) {
  const Shape& shape = x.shape();
  const std::size_t end = batch_axes + indices.dim(-1).value();
  const std::int64_t batch = count_of(shape, 0, batch_axes);
  const Value rows = b.reshape(indices, {batch, -1, indices.dim(-1).value()});
  Value flat = ramp(b, batch, count_of(shape, batch_axes, end), 0, 3);
  for (std::size_t axis = batch_axes; axis < end; ++axis) {
    const auto column = static_cast<std::int64_t>(axis - batch_axes);
    flat = b.add(flat, b.mul(places_along(b, b.slice(rows, 2, column, column + 1), shape[axis]),
                             count_of(shape, axis + 1, end)));
  }
  return b.gather(b.reshape(x, {count_of(shape, 0, end), -1}), flat);
}

/// The numbers from `first` on, in the shape of `x`.
Tensor numbered(Value x, std::size_t first) {
  return Tensor::of(x.shape().to_ints(), index_range(first, first + x.shape().element_count().value()));
}

/// Scattering the elements' numbers shows where each element of the result comes from.
Value scatter_at_constant_places(Builder& b, const Layer& layer) {
  const Value x = layer.input(0);
  const Value updates = layer.input(2);
  const Tensor numbers = numbered(x, 0);
  const Tensors inputs{numbers, *layer.input(1).constant(), numbered(updates, numbers.size())};
  const Value both = b.concat({b.reshape(x, Ints{-1}), b.reshape(updates, Ints{-1})});
  return b.gather(both, b.constant(runtime::evaluate(layer.op(), inputs).front()));
}

/// Moves the elements along `axis`, toward its end if `distance` is positive, filling in zeros.
Value shifted(Builder& b, Value x, std::size_t axis, std::int64_t distance) {
  Ints begin(x.rank());
  Ints end(x.rank());
  begin[axis] = distance;
  end[axis] = -distance;
  return b.pad(x, begin, end);
}

}  // namespace

Values index_along_one_axis(Builder& b, const Layer& layer) {
  const auto* elements = layer.as<GatherElements>();
  const auto* slices = layer.as<GatherND>();
  const bool replaces =
      (layer.as<ScatterND>() != nullptr && layer.as<ScatterND>()->combine == Combine::replace) ||
      (layer.as<ScatterElements>() != nullptr && layer.as<ScatterElements>()->combine == Combine::replace);
  if ((elements == nullptr && slices == nullptr && !replaces) || !has_static_types(layer) || !is_small(layer.input(0)))
    return {};
  if (replaces)
    return layer.input(1).constant() != nullptr && is_small(layer.input(2))
               ? Values{scatter_at_constant_places(b, layer)}
               : Values();
  const Value y = elements != nullptr ? gather_elements(b, layer.input(0), layer.input(1), elements->axis)
                                      : gather_nd(b, layer.input(0), layer.input(1), slices->batch_axes);
  return {b.reshape(y, layer.output().shape().to_ints())};
}

Values cumulative_sum_by_doubling(Builder& b, const Layer& layer) {
  const auto* op = layer.as<CumSum>();
  if (op == nullptr || !has_static_types(layer) || layer.input(1).constant() == nullptr) return {};
  Value y = layer.input(0);
  const std::size_t axis = normalize_axis(layer.input(1).constant()->int_at(0), y.rank());
  const std::int64_t size = y.shape()[axis].value();
  const std::int64_t direction = op->reverse ? -1 : 1;
  if (op->exclusive) y = size == 1 ? b.filled(y.element(), 0, b.shape_of(y)) : shifted(b, y, axis, direction);
  for (std::int64_t distance = 1; distance < size; distance *= 2)
    y = b.add(y, shifted(b, y, axis, direction * distance));
  return {y};
}

}  // namespace onnx2ir::classic
