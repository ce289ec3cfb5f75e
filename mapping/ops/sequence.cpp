// Operators on sequences and optionals. With a known length and constant positions they only move values about;
// otherwise they compute on the packed form.

#include "mapping/sequence.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/slicing.hpp"
#include "mapping/bodies.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// A longer sequence is packed even if its length is known: each item would cost layers of its own.
constexpr std::int64_t kMostListed = 1024;

Value sequence_input(const OnnxNode& node, std::size_t index = 0) {
  const Value value = node.input(index);
  require(is_sequence(value), "input {} is not a sequence", index);
  return value;
}

Value tensor_input(const OnnxNode& node, std::size_t index) {
  const Value value = node.input(index);
  require(is_tensor(value), "input {} is not a tensor", index);
  return value;
}

/// Null unless the length is known.
const Values* items_of(Value sequence) {
  return sequence.made_by<Sequence>() != nullptr ? &sequence.producer().inputs() : nullptr;
}

std::ptrdiff_t place_among(const Values& items, const Tensor& position, bool may_be_end = false) {
  require(position.size() == 1, "the position has {} elements, but needs one", position.size());
  const std::int64_t given = position.int_at(0);
  const std::int64_t length = std::ssize(items);
  require(given >= -length && given < length + (may_be_end ? 1 : 0), "position {} is out of range for {}", given,
          counted(items.size(), "item"));
  return given < 0 ? given + length : given;
}

/// Computes on a sequence in its packed form. Positions and sizes are i64 lists of one.
class Packed {
 public:
  Packed(Builder& b, Value sequence, const Carrier& carrier) : b_(b) {
    if (!carrier.type.shape) fail("the sequence is empty");
    item_ = *carrier.type.shape;
    const Layer& layer = packed(b, sequence, item_).producer();
    elements_ = layer.input(0);
    shapes_ = layer.input(1);
  }
  Packed(Builder& b, Value sequence) : Packed(b, sequence, Carrier::required(sequence)) {}

  std::size_t rank() const { return item_.size(); }
  Value length() const { return b_.dim(shapes_, 0); }

  Value place(Value position) const {
    const Value given = b_.cast(b_.reshape(position, Ints{1}), ElementType::i64);
    return b_.select(b_.less(given, 0), b_.add(given, length()), given);
  }

  Value at(Value place) const {
    const Value own = b_.slice(elements_, 0, offset(place), offset(b_.add(place, 1)));
    return b_.reshape(own, rank() == 0 ? b_.list({}) : b_.concat(sizes_at(place)));
  }

  Value appended(const Packed& other) const {
    return b_.emit(PackedSequence{item_},
                   {b_.concat({elements_, other.elements_}), b_.concat({shapes_, other.shapes_})});
  }

  /// With the items from `first` up to `last` replaced by those of `other`, if any.
  Value spliced(Value first, Value last, const Packed* other) const {
    const auto splice = [this](Value whole, Value from, Value to, Value insert) {
      Values pieces{b_.slice(whole, 0, b_.list({0}), from), insert, b_.slice(whole, 0, to, b_.dim(whole, 0))};
      std::erase(pieces, Value());
      return b_.concat(pieces);
    };
    return b_.emit(PackedSequence{item_},
                   {splice(elements_, offset(first), offset(last), other != nullptr ? other->elements_ : Value()),
                    splice(shapes_, first, last, other != nullptr ? other->shapes_ : Value())});
  }

  /// The items, which must have one shape, along a new axis.
  Value stacked(std::size_t axis) const {
    Values sizes = sizes_at(b_.list({0}));
    sizes.insert(sizes.begin(), length());
    Ints order = index_range(1, rank() + 1);
    order.insert(order.begin() + static_cast<std::ptrdiff_t>(axis), 0);
    return b_.permute(b_.reshape(elements_, b_.concat(sizes)), order);
  }

  /// Whether joining along `axis` needs no loop.
  bool joins_at_once(std::size_t axis) const {
    return item_[axis].is_static() || item_.part(0, axis).element_count() == 1;
  }

  Value joined(std::size_t axis) const {
    Values sizes = sizes_at(b_.list({0}));
    sizes[axis] = b_.reduce(Reduce::Operation::sum, b_.gather(shapes_, b_.list({static_cast<std::int64_t>(axis)}), 1),
                            {0}, false);
    return b_.reshape(item_.part(0, axis).element_count() == 1 ? elements_ : stacked(axis), b_.concat(sizes));
  }

 private:
  /// How many elements come before an item.
  Value offset(Value place) const {
    if (item_.is_static()) return b_.mul(place, b_.list({item_.element_count().value()}));
    // A mask, since OpenVINO is unreliable in reducing an empty slice.
    const Value counts =
        b_.select(b_.less(b_.iota(length()), place), b_.reduce(Reduce::Operation::prod, shapes_, {1}, false), 0);
    return b_.reduce(Reduce::Operation::sum, counts, {0});
  }

  Values sizes_at(Value place) const {
    Values sizes;
    for (const Dim& size : item_) {
      const Value axis = b_.scalar(ElementType::i64, static_cast<double>(sizes.size()));
      sizes.push_back(size.is_static() ? b_.list({size.value()}) : b_.gather(b_.gather(shapes_, place), axis, 1));
    }
    return sizes;
  }

  Builder& b_;
  Shape item_;
  Value elements_;
  Value shapes_;
};

/// An i64 scalar.
Value length_of(Builder& b, Value sequence) {
  const Values* items = items_of(sequence);
  return as_scalar(b, items != nullptr ? b.list({std::ssize(*items)}) : Packed(b, sequence).length());
}

Value item_at(Builder& b, Value sequence, Value position) {
  const Values* items = items_of(sequence);
  if (items != nullptr && position.constant() != nullptr)
    return items->begin()[place_among(*items, *position.constant())];
  const Packed all(b, sequence);
  return all.at(all.place(position));
}

/// At the end if `position` is null.
Value inserted(Builder& b, Value sequence, Value item, Value position = {}) {
  const Values* known = items_of(sequence);
  // Exporters often leave SequenceEmpty's type at its default.
  if (known != nullptr && known->empty()) return b.emit(Sequence{item.element()}, {item});
  if (known != nullptr && std::ssize(*known) < kMostListed && (!position || position.constant() != nullptr)) {
    Values items = *known;
    items.insert(position ? items.begin() + place_among(items, *position.constant(), true) : items.end(), item);
    return b.emit(Sequence{sequence.element()}, items);
  }
  const Value single = b.emit(Sequence{sequence.element()}, {item});
  const std::optional<Carrier> carrier = Carrier::required(sequence).joined(Carrier::required(single));
  if (!carrier) fail("the items of a sequence that changes at run time must have one rank");
  const Packed all(b, sequence, *carrier);
  const Packed one(b, single, *carrier);
  if (!position) return all.appended(one);
  const Value place = all.place(position);
  return all.spliced(place, place, &one);
}

Values sequence_empty(Builder& b, const OnnxNode& node) {
  return {b.emit(Sequence{frontend::element_type(node.integer("dtype", 1))}, {})};
}

Values sequence_construct(Builder& b, const OnnxNode& node) {
  const Values items = node.all_inputs();
  require(std::ranges::all_of(items, is_tensor), "a sequence can hold only tensors");
  return {b.emit(Sequence{items.front().element()}, items)};
}

Values sequence_length(Builder& b, const OnnxNode& node) { return {length_of(b, sequence_input(node))}; }

Values sequence_at(Builder& b, const OnnxNode& node) {
  return {item_at(b, sequence_input(node), tensor_input(node, 1))};
}

Values sequence_insert(Builder& b, const OnnxNode& node) {
  return {inserted(b, sequence_input(node), tensor_input(node, 1), node.optional_input(2))};
}

Values sequence_erase(Builder& b, const OnnxNode& node) {
  const Value sequence = sequence_input(node);
  const Value position = node.optional_input(1) ? node.input(1) : b.list({-1});
  if (const Values* known = items_of(sequence); known != nullptr && position.constant() != nullptr) {
    Values items = *known;
    items.erase(items.begin() + place_among(items, *position.constant()));
    return {b.emit(Sequence{sequence.element()}, items)};
  }
  const Packed all(b, sequence);
  const Value place = all.place(position);
  return {all.spliced(place, b.add(place, 1), nullptr)};
}

/// Items that differ along an inner axis do not lie in the packed elements as they do in the result.
Value joined_one_by_one(Builder& b, Value sequence, std::int64_t axis) {
  const LoopOperands operands{
      b.max(b.sub(length_of(b, sequence), 1), 0), {}, {item_at(b, sequence, b.list({0}))}, {sequence}};
  const auto append = [axis](Builder& body, Value step, const Values& states, const Values& captured) {
    return LoopStep{{body.concat({states[0], item_at(body, captured[0], body.add(step, 1))}, axis)}};
  };
  return emit_loop(b, operands, append).front();
}

Values concat_from_sequence(Builder& b, const OnnxNode& node) {
  const Value sequence = sequence_input(node);
  const std::int64_t axis = node.required<std::int64_t>("axis");
  const bool stacks = node.flag("new_axis");
  if (const Values* known = items_of(sequence)) {
    Values items = *known;
    require(!items.empty(), "the sequence is empty");
    for (Value& item : items) item = stacks ? b.unsqueeze(item, {axis}) : item;
    return {b.concat(items, axis)};
  }
  const Packed all(b, sequence);
  if (stacks) return {all.stacked(normalize_axis(axis, all.rank() + 1))};
  const std::size_t place = normalize_axis(axis, all.rank());
  return {all.joins_at_once(place) ? all.joined(place) : joined_one_by_one(b, sequence, axis)};
}

/// Pieces of size 1, in any number: with the axis in front, the tensor's elements are the packed ones.
Value packed_slices(Builder& b, Value x, std::int64_t axis, bool keeps_axis) {
  Ints order = index_range(0, x.rank());
  std::erase(order, axis);
  Shape item = x.shape();
  Values sizes{b.list({})};
  for (std::int64_t at = 0; at < std::ssize(item); ++at) {
    if (at != axis || keeps_axis) sizes.push_back(at == axis ? b.list({1}) : b.dim(x, at));
  }
  item.begin()[axis] = 1;
  if (!keeps_axis) item.erase(item.begin() + axis);
  order.insert(order.begin(), axis);
  const Value shapes = b.broadcast(b.concat(sizes), b.concat({b.dim(x, axis), b.list({std::ssize(item)})}));
  return b.emit(PackedSequence{item}, {b.reshape(b.permute(x, order), Ints{-1}), shapes});
}

/// Pieces of the listed sizes, in any number.
Value packed_pieces(Builder& b, Value x, std::int64_t axis, Value sizes) {
  const LoopOperands operands{
      as_scalar(b, b.dim(sizes, 0)), {}, {b.emit(Sequence{x.element()}, {}), b.list({0})}, {x, sizes}};
  const auto cut = [axis](Builder& body, Value step, const Values& states, const Values& captured) {
    const Value end = body.add(states[1], body.gather(captured[1], step));
    return LoopStep{{inserted(body, states[0], body.slice(captured[0], axis, states[1], end)), end}};
  };
  return emit_loop(b, operands, cut).front();
}

/// Pieces of one size, the last one smaller if it does not divide.
Value even_sizes(Builder& b, Value total, Value size) {
  require(size.constant() == nullptr || size.constant()->int_at(0) > 0, "the pieces' size is not positive");
  const Value starts = b.mul(b.iota(b.div(b.add(total, b.sub(size, 1)), size)), size);
  return b.min(b.sub(total, starts), size);
}

Values split_to_sequence(Builder& b, const OnnxNode& node) {
  const Value x = tensor_input(node, 0);
  const auto axis = static_cast<std::int64_t>(node.axis(0, x.rank()));
  const Value split = node.optional_input(1);
  const bool keeps_axis = node.flag("keepdims", true) || split;
  Value sizes = split ? b.cast(split, ElementType::i64) : b.scalar(ElementType::i64, 1);
  if (sizes.rank() == 0) sizes = even_sizes(b, b.dim(x, axis), sizes);
  if (!sizes.type().is_static() || sizes.dim(0).value() > kMostListed) {
    return {split ? packed_pieces(b, x, axis, sizes) : packed_slices(b, x, axis, keeps_axis)};
  }
  Values items = sizes.dim(0) == 0 ? Values() : b.emit_all(Split{static_cast<std::size_t>(axis)}, {x, sizes});
  for (Value& item : items) item = keeps_axis ? item : b.squeeze(item, {axis});
  return {b.emit(Sequence{x.element()}, items)};
}

Values sequence_map(Builder& b, const OnnxNode& node) {
  const frontend::Graph& graph = *node.required<std::shared_ptr<const frontend::Graph>>("body");
  const Value length = length_of(b, sequence_input(node));
  Values operands = node.all_inputs();
  const auto argument_count = std::ssize(operands);
  for (const Value captured : node.captures(graph)) operands.push_back(captured);
  const auto map_one = [&](Builder& into, Value position, const Values& sequences, const Values& known) {
    Values arguments(known.begin(), known.begin() + argument_count);
    for (Value& argument : arguments) argument = is_sequence(argument) ? item_at(into, argument, position) : argument;
    Values results = node.import(into, graph, arguments, {known.begin() + argument_count, known.end()});
    for (std::size_t index = 0; index < results.size(); ++index) {
      const bool failed = results[index].element() == ElementType::undefined;
      if (!failed && is_sequence(sequences[index])) results[index] = inserted(into, sequences[index], results[index]);
    }
    return LoopStep{results};
  };
  Values sequences(graph.outputs.size(), b.emit(Sequence{}, {}));
  const Values* items = items_of(operands.front());
  if (items == nullptr) return emit_loop(b, {length, {}, sequences, operands}, map_one);
  for (std::int64_t index = 0; index < std::ssize(*items); ++index) {
    sequences = map_one(b, b.list({index}), sequences, operands).states;
  }
  return sequences;
}

bool holds_something(Value optional) { return optional && optional.made_by<EmptyOptional>() == nullptr; }

Values optional(Builder& b, const OnnxNode& node) {
  node.ignore("type");
  return {node.optional_input(0) ? node.input(0) : b.emit(EmptyOptional{}, {})};
}

Values optional_has_element(Builder& b, const OnnxNode& node) {
  return {b.scalar(ElementType::boolean, holds_something(node.optional_input(0)) ? 1 : 0)};
}

Values optional_get_element(Builder& /*b*/, const OnnxNode& node) {
  require(holds_something(node.input(0)), "the optional is empty");
  return {node.input(0)};
}

}  // namespace

std::span<const Row> sequence_rows() {
  static constexpr std::array kRows{
      Row{"ConcatFromSequence", {11}, concat_from_sequence, "Concat, or Reshape"},
      Row{"Optional", {15}, optional, kNoLayer},
      Row{"OptionalGetElement", {15}, optional_get_element, kNoLayer},
      Row{"OptionalHasElement", {15}, optional_has_element, "Constant"},
      Row{"SequenceAt", {11}, sequence_at, "none, or Slice"},
      Row{"SequenceConstruct", {11}, sequence_construct, kNoLayer},
      Row{"SequenceEmpty", {11}, sequence_empty, kNoLayer},
      Row{"SequenceErase", {11}, sequence_erase, "none, or Slice and Concat"},
      Row{"SequenceInsert", {11}, sequence_insert, "none, or Concat"},
      Row{"SequenceLength", {11}, sequence_length, "ShapeOf, or a constant"},
      Row{"SequenceMap", {17}, sequence_map, "its body once per item, or Loop"},
      Row{"SplitToSequence", {11}, split_to_sequence, "Split, Reshape or Loop"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
