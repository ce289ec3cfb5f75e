#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "ir/shape.hpp"
#include "ir/tensor.hpp"

namespace onnx2ir {

/// What is known about a value before the model runs.
struct Facts {
  TensorType type;
  std::optional<Tensor> constant;
  /// The elements of a small integer list that is not constant, such as the shape of a dynamic tensor.
  std::optional<Shape> symbolic;

  static Facts of(Tensor tensor) { return {tensor.type(), std::move(tensor), std::nullopt}; }

  /// Throws if the rank is unknown.
  const Shape& shape() const;
  /// The elements of a small integer list, constant or symbolic.
  std::optional<Shape> contents() const;
};

/// Whether values of this type are small integer lists, whose elements are tracked as dimensions.
bool has_tracked_contents(const TensorType& type);

/// A layer's inputs as its shape rule sees them. At run time every one is a constant.
class Operands {
 public:
  explicit Operands(std::span<const Facts* const> facts) : facts_(facts) {}

  std::size_t size() const { return facts_.size(); }
  /// Throws if the input is missing.
  const Facts& operator[](std::size_t index) const;
  const TensorType& type(std::size_t index) const { return (*this)[index].type; }
  ElementType element(std::size_t index) const { return type(index).element; }
  const Shape& shape(std::size_t index) const { return (*this)[index].shape(); }
  /// Throws unless the input has this rank.
  const Shape& shape(std::size_t index, std::size_t rank) const;

  /// The elements of a constant integer input.
  std::optional<Ints> ints(std::size_t index) const;
  /// The elements of an integer scalar or list, those not known as new symbols. Throws if its length is unknown.
  Shape list(std::size_t index) const;

  void expect_count(std::size_t count) const { expect_count(count, count); }
  void expect_count(std::size_t least, std::size_t most) const;
  void expect_integers(std::size_t index) const;
  /// The one element type of the inputs from `first` up to, but not including, `last`.
  ElementType common_element(std::size_t first, std::size_t last) const;
  ElementType common_element() const { return common_element(0, size()); }
  /// The same, for layers that are defined on floats alone.
  ElementType float_element(std::size_t first, std::size_t last) const;
  ElementType float_element() const { return float_element(0, size()); }

 private:
  std::span<const Facts* const> facts_;
};

}  // namespace onnx2ir
