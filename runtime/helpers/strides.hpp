#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "ir/shape.hpp"

namespace onnx2ir::runtime {

/// The distance between neighbours along each axis of a dense array, in elements.
Ints dense_strides(const Ints& shape);
/// The strides that read a dense array as if it were broadcast to `rank` axes.
Ints broadcast_strides(const Ints& shape, std::size_t rank);

/// The product of the sizes from axis `first` up to, but not including, `last`.
std::int64_t size_between(const Ints& shape, std::size_t first, std::size_t last);

/// An array seen as [outer, size, inner] around one axis.
struct AxisLayout {
  AxisLayout(const Ints& shape, std::size_t axis);

  std::int64_t offset(std::int64_t before, std::int64_t along, std::int64_t after) const {
    return (before * size + along) * inner + after;
  }

  std::int64_t outer;
  std::int64_t size;
  std::int64_t inner;
};

/// Steps to the next position in row-major order; false once it is back at zero.
bool advance(Ints& position, const Ints& shape);

/// Counts a negative index from the end; throws if it is out of range.
inline std::int64_t checked_index(std::int64_t index, std::int64_t size) {
  require(index >= -size && index < size, "index {} is out of range for size {}", index, size);
  return index < 0 ? index + size : index;
}

/// Walks a shape in row-major order, in rows that are as long as its operands' strides allow:
///
///     for (Rows row(shape, {strides}); row; ++row) {
///       for (std::int64_t at = 0; at < row.length(); ++at) out[row.start() + at] = in[row.offset(0) + at *
///       row.step(0)];
///     }
class Rows {
 public:
  static constexpr std::size_t kMostOperands = 3;

  Rows(const Ints& shape, std::initializer_list<Ints> strides);

  explicit operator bool() const { return start_ < total_; }
  void operator++();

  std::int64_t length() const { return row_.size; }
  /// The number of elements before this row.
  std::int64_t start() const { return start_; }
  std::int64_t offset(std::size_t operand) const { return offsets_[operand]; }
  std::int64_t step(std::size_t operand) const { return row_.strides[operand]; }

 private:
  struct Axis {
    std::int64_t size = 1;
    std::int64_t position = 0;
    std::array<std::int64_t, kMostOperands> strides{};
  };

  Axis row_;
  /// Innermost first.
  std::vector<Axis> outer_;
  std::array<std::int64_t, kMostOperands> offsets_{};
  std::int64_t start_ = 0;
  std::int64_t total_;
};

}  // namespace onnx2ir::runtime
