#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/dim.hpp"
#include "ir/element_type.hpp"

namespace onnx2ir {

using Ints = std::vector<std::int64_t>;

/// No real model comes near this; it bounds the work that a malformed one can cause.
inline constexpr std::size_t kMaxRank = 32;

/// A list of dimensions, or the contents of a small integer tensor.
class Shape : public std::vector<Dim> {
 public:
  using vector::vector;
  explicit Shape(std::span<const std::int64_t> sizes) : vector(sizes.begin(), sizes.end()) {}

  /// `rank` sizes, each unknown.
  static Shape unknown(std::size_t rank);

  bool is_static() const;
  /// Throws unless static.
  Ints to_ints() const;
  Dim element_count() const;
  /// The dimensions from `first` up to, but not including, `last`.
  Shape part(std::size_t first, std::size_t last) const;
  /// False only if the two provably differ.
  bool may_equal(const Shape& other) const;
};

struct TensorType {
  ElementType element = ElementType::undefined;
  /// Absent while even the rank is unknown.
  std::optional<Shape> shape;

  bool is_static() const { return shape && shape->is_static(); }
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

using Types = std::vector<TensorType>;

/// NumPy's broadcasting; throws where the shapes provably do not fit.
Shape broadcast(const Shape& a, const Shape& b);

/// The better known of two dimensions that must be equal; throws, naming `what`, if they are not.
Dim merge(const Dim& a, const Dim& b, std::string_view what);

/// What two types have in common, for a value that may be either.
TensorType either(const TensorType& a, const TensorType& b);

/// Counts a negative axis from the end; throws if it is out of range.
std::size_t normalize_axis(std::int64_t axis, std::size_t rank);
/// The same for a list, which may not repeat an axis.
Ints normalize_axes(Ints axes, std::size_t rank);

/// first, first + 1, ..., last - 1.
Ints index_range(std::size_t first, std::size_t last);
/// Throws on a negative size or an overflow.
std::int64_t element_count(std::span<const std::int64_t> sizes);

std::string to_string(const Shape& shape);      ///< "[1,?,3]"
std::string to_string(const Ints& numbers);     ///< "[1,2,3]"
std::string to_string(const TensorType& type);  ///< "f32[1,?,3]"

}  // namespace onnx2ir

template <>
struct fmt::formatter<onnx2ir::Shape> : onnx2ir::FormatAsString<onnx2ir::Shape> {};
template <>
struct fmt::formatter<onnx2ir::TensorType> : onnx2ir::FormatAsString<onnx2ir::TensorType> {};
