#include "ir/shape.hpp"

#include <algorithm>
#include <numeric>

namespace onnx2ir {

Shape Shape::unknown(std::size_t rank) {
  require(rank <= kMaxRank, "rank {} exceeds the limit of {}", rank, kMaxRank);
  Shape shape(rank);
  std::ranges::generate(shape, Dim::unknown_size);
  return shape;
}

bool Shape::is_static() const { return std::ranges::all_of(*this, &Dim::is_static); }

Ints Shape::to_ints() const {
  Ints sizes(size());
  std::ranges::transform(*this, sizes.begin(), &Dim::value);
  return sizes;
}

Dim Shape::element_count() const { return std::accumulate(begin(), end(), Dim(1), std::multiplies{}); }

Shape Shape::part(std::size_t first, std::size_t last) const {
  require(first <= last && last <= size(), "shape {} has too few dimensions", *this);
  return {begin() + static_cast<std::ptrdiff_t>(first), begin() + static_cast<std::ptrdiff_t>(last)};
}

bool Shape::may_equal(const Shape& other) const { return std::ranges::equal(*this, other, &Dim::may_equal); }

Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const std::size_t offset = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Dim& dim = result[offset + axis];
    const Dim& other = shorter[axis];
    if (other == 1 || other == dim) continue;
    require(dim == 1 || dim.may_equal(other), "shapes {} and {} cannot be broadcast together", a, b);
    if (dim == 1 || other.is_static()) {
      dim = other;
    } else if (!dim.is_static()) {
      dim = Dim::derived_size("broadcast", {min(dim, other), max(dim, other)});
    }
  }
  return result;
}

Dim merge(const Dim& a, const Dim& b, std::string_view what) {
  require(a.may_equal(b), "{} mismatch: {} and {}", what, a, b);
  return b.is_static() ? b : a;
}

TensorType either(const TensorType& a, const TensorType& b) {
  require(a.element == b.element, "element types {} and {} differ", a.element, b.element);
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return {a.element, std::nullopt};
  Shape shape = *a.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != (*b.shape)[axis]) shape[axis] = Dim::unknown_size();
  }
  return {a.element, shape};
}

std::size_t normalize_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Ints normalize_axes(Ints axes, std::size_t rank) {
  std::vector<bool> seen(rank);
  for (std::int64_t& axis : axes) {
    const std::size_t index = normalize_axis(axis, rank);
    require(!seen[index], "axis {} is listed twice", axis);
    seen[index] = true;
    axis = static_cast<std::int64_t>(index);
  }
  return axes;
}

Ints index_range(std::size_t first, std::size_t last) {
  Ints indices(last > first ? last - first : 0);
  std::iota(indices.begin(), indices.end(), static_cast<std::int64_t>(first));
  return indices;
}

std::int64_t element_count(std::span<const std::int64_t> sizes) {
  std::int64_t count = 1;
  bool empty = false;
  // Zeros are set aside, so that no product of some of the sizes can overflow either.
  for (const std::int64_t size : sizes) {
    require(size >= 0, "dimension {} is negative", size);
    empty = empty || size == 0;
    count = checked_multiply(count, std::max<std::int64_t>(size, 1));
  }
  return empty ? 0 : count;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const Dim& dim : shape) {
    if (text.size() > 1) text += ',';
    text += to_string(dim);
  }
  return text + ']';
}

std::string to_string(const Ints& numbers) { return to_string(Shape(numbers)); }

std::string to_string(const TensorType& type) {
  return fmt::format("{}{}", type.element, type.shape ? to_string(*type.shape) : "[...]");
}

}  // namespace onnx2ir
