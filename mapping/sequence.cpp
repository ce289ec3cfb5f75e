#include "mapping/sequence.hpp"

#include <algorithm>

namespace onnx2ir::mapping {
namespace {

/// Items may differ in a size even where one symbol stands for it: the symbol may be a loop's, and so one step's.
Shape static_sizes_only(Shape shape) {
  for (Dim& dim : shape) {
    if (!dim.is_static()) dim = Dim::unknown_size();
  }
  return shape;
}

}  // namespace

Types Sequence::infer(const Operands& in) const {
  for (std::size_t index = 0; index < in.size(); ++index) {
    require(in.element(index) == element, "a sequence of {} cannot hold {}", element, in.element(index));
  }
  return {{element, std::nullopt}};
}

bool is_sequence(Value value) {
  return value.made_by<Sequence>() != nullptr || value.made_by<PackedSequence>() != nullptr;
}

bool is_tensor(Value value) { return !is_sequence(value) && value.made_by<EmptyOptional>() == nullptr; }

void erase_sequences(Graph& graph) {
  for (auto position = graph.end(); position != graph.begin();) {
    Layer& layer = *--position;
    for (Graph* body : layer.op().bodies()) erase_sequences(*body);
    if (layer.output_count() == 1 && !is_tensor(layer.output()) && !layer.is_live()) position = graph.erase(layer);
  }
}

Value packed(Builder& b, Value sequence, const Shape& item) {
  const PackedSequence layer{static_sizes_only(item)};
  const Values& parts = sequence.producer().inputs();
  if (sequence.made_by<PackedSequence>() != nullptr) return b.emit(layer, parts);
  if (parts.empty()) {
    return b.emit(layer, {b.constant(Tensor::zeros(sequence.element(), {0})),
                          b.constant(Tensor::zeros(ElementType::i64, {0, std::ssize(item)}))});
  }
  Values elements;
  Values shapes;
  for (const Value part : parts) {
    elements.push_back(b.reshape(part, Ints{-1}));
    shapes.push_back(b.unsqueeze(b.shape_of(part), {0}));
  }
  return b.emit(layer, {b.concat(elements), b.concat(shapes)});
}

std::optional<Carrier> Carrier::of(Value value) {
  if (is_tensor(value)) return Carrier{Kind::tensor, value.type()};
  if (!is_sequence(value)) return Carrier{Kind::empty_optional, {}};
  if (const auto* layer = value.made_by<PackedSequence>())
    return Carrier{Kind::sequence, {value.element(), layer->item}};
  const Values& items = value.producer().inputs();
  if (items.empty()) return Carrier{Kind::sequence, value.type()};
  TensorType common = items.front().type();
  for (const Value item : items) common = either(common, item.type());
  if (!common.shape) return std::nullopt;
  return Carrier{Kind::sequence, {common.element, static_sizes_only(*common.shape)}};
}

Carrier Carrier::required(Value value) {
  std::optional<Carrier> carrier = of(value);
  if (!carrier) fail("a sequence whose items differ in rank must be built and indexed with constants");
  return *std::move(carrier);
}

std::optional<Carrier> Carrier::joined(const Carrier& other) const {
  // A value without a type comes from a node that is reported already.
  if (kind == Kind::tensor && type.element == ElementType::undefined) return other;
  if (other.kind == Kind::tensor && other.type.element == ElementType::undefined) return *this;
  if (kind != other.kind) return std::nullopt;
  if (kind != Kind::tensor && !type.shape) return other;
  if (kind != Kind::tensor && !other.type.shape) return *this;
  if (type.shape && other.type.shape && type.shape->size() != other.type.shape->size()) return std::nullopt;
  return Carrier{kind, either(type, other.type)};
}

Types Carrier::tensor_types() const {
  if (kind == Kind::tensor) return {type};
  if (!type.shape) return {};
  return {{type.element, Shape::unknown(1)}, {ElementType::i64, Shape{Dim::unknown_size(), std::ssize(*type.shape)}}};
}

void Carrier::append_tensors(Builder& b, Value value, Values& tensors) const {
  if (kind == Kind::tensor) {
    tensors.push_back(value);
  } else if (type.shape) {
    const Values parts = is_sequence(value) ? packed(b, value, *type.shape).producer().inputs() : Values(2, value);
    tensors.insert(tensors.end(), parts.begin(), parts.end());
  }
}

Value Carrier::take(Builder& b, Values::const_iterator& next) const {
  if (kind == Kind::tensor) return *next++;
  if (kind == Kind::empty_optional) return b.emit(EmptyOptional{}, {});
  if (!type.shape) return b.emit(Sequence{type.element}, {});
  const Value elements = *next++;
  return b.emit(PackedSequence{*type.shape}, {elements, *next++});
}

}  // namespace onnx2ir::mapping
