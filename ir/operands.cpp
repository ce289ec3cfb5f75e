#include "ir/operands.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace onnx2ir {

const Shape& Facts::shape() const {
  if (!type.shape) {
    throw Error("the rank of an input is known only at run time",
                "declare the tensor's shape in the model, or fix the input shapes with --input");
  }
  return *type.shape;
}

std::optional<Shape> Facts::contents() const {
  if (constant && has_tracked_contents(type)) return Shape(constant->to_ints());
  return symbolic;
}

bool has_tracked_contents(const TensorType& type) {
  using enum ElementType;
  if (type.element != i64 && type.element != i32 && type.element != boolean) return false;
  if (!type.shape || type.shape->size() > 1 || !type.shape->is_static()) return false;
  return type.shape->element_count().value() <= static_cast<std::int64_t>(2 * kMaxRank);
}

const Facts& Operands::operator[](std::size_t index) const {
  require(index < size(), "input {} is missing", index);
  return *facts_[index];
}

const Shape& Operands::shape(std::size_t index, std::size_t rank) const {
  const Shape& result = shape(index);
  require(result.size() == rank, "input {} has shape {}, but needs rank {}", index, result, rank);
  return result;
}

std::optional<Ints> Operands::ints(std::size_t index) const {
  expect_integers(index);
  const std::optional<Tensor>& constant = (*this)[index].constant;
  return constant ? std::optional(constant->to_ints()) : std::nullopt;
}

Shape Operands::list(std::size_t index) const {
  require(shape(index).size() <= 1, "input {} has shape {}, but must be a list", index, shape(index));
  if (const std::optional<Ints> known = ints(index)) return Shape(*known);
  if (const std::optional<Shape>& symbolic = (*this)[index].symbolic) return *symbolic;
  const Dim length = shape(index).element_count();
  require(length.is_static(), "the length of input {} is known only at run time", index);
  constexpr std::int64_t kLongestList = 1 << 16;
  require(length.value() <= kLongestList, "input {} lists too many values: {}", index, length);
  Shape unknown(static_cast<std::size_t>(length.value()));
  std::ranges::generate(unknown, Dim::unknown_integer);
  return unknown;
}

void Operands::expect_count(std::size_t least, std::size_t most) const {
  if (size() < least) fail("needs {}, but has {}", counted(least, "input"), size());
  if (size() > most) fail("takes at most {}, but has {}", counted(most, "input"), size());
}

void Operands::expect_integers(std::size_t index) const {
  require(is_integer(element(index)), "input {} is {}, but must hold integers", index, element(index));
}

ElementType Operands::common_element(std::size_t first, std::size_t last) const {
  const ElementType common = element(first);
  for (std::size_t index = first + 1; index < last; ++index) {
    require(element(index) == common, "the inputs' element types {} and {} differ", common, element(index));
  }
  return common;
}

ElementType Operands::float_element(std::size_t first, std::size_t last) const {
  const ElementType common = common_element(first, last);
  require(is_float(common), "is defined on floats, not on {}", common);
  return common;
}

}  // namespace onnx2ir
