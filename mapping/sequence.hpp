#pragma once

#include <optional>

#include "ir/builder.hpp"

/// An IR has only tensors. While a model is mapped, a sequence or an empty optional is the output of one of these
/// layers, whose inputs say what it holds. Operators look through them, so none is left in the end.
/// An optional that holds something is simply that thing.
namespace onnx2ir::mapping {

/// (items...): a sequence whose length is known at conversion.
struct Sequence {
  static constexpr std::string_view kName = "Sequence";
  static Traits traits() { return {.opaque = true}; }
  ElementType element = ElementType::f32;

  auto fields() const { return std::tie(element); }
  Types infer(const Operands& in) const;
};

/// (all items' elements [total], their i64 shapes [length, rank]): a sequence of any length, in two tensors.
struct PackedSequence {
  static constexpr std::string_view kName = "PackedSequence";
  static Traits traits() { return {.opaque = true}; }
  /// Static where all items have that size.
  Shape item;

  static auto fields() { return std::tie(); }
  static Types infer(const Operands& in) { return {{in.element(0), std::nullopt}}; }
};

/// An optional that holds nothing.
struct EmptyOptional {
  static constexpr std::string_view kName = "EmptyOptional";
  static Traits traits() { return {.opaque = true}; }

  static Types infer(const Operands& /*in*/) { return {{ElementType::boolean, std::nullopt}}; }
};

bool is_sequence(Value value);
bool is_tensor(Value value);

/// Erases those of the layers above that nothing reads, in bodies too.
void erase_sequences(Graph& graph);

/// The same sequence as a PackedSequence, whose items `item` must describe.
Value packed(Builder& b, Value sequence, const Shape& item);

/// How a value enters or leaves a body.
struct Carrier {
  enum class Kind : std::uint8_t { tensor, sequence, empty_optional };
  Kind kind = Kind::tensor;
  /// For a sequence, that of its items, with no shape if it is known to be empty.
  TensorType type;

  /// Nothing for a sequence whose items differ in rank.
  static std::optional<Carrier> of(Value value);
  /// The same, but throws.
  static Carrier required(Value value);
  /// One that suits the values of both, if any does.
  std::optional<Carrier> joined(const Carrier& other) const;

  /// The tensors that carry a value.
  Types tensor_types() const;
  void append_tensors(Builder& b, Value value, Values& tensors) const;
  /// The value that the tensors from `next` on carry. Moves `next` past them.
  Value take(Builder& b, Values::const_iterator& next) const;
};

}  // namespace onnx2ir::mapping
