#pragma once

#include <cstdint>

#include "ir/op.hpp"

namespace onnx2ir {

/// (x...), joined along `axis`.
struct Concat {
  static constexpr std::string_view kName = "Concat";
  std::size_t axis = 0;

  Traits traits() const { return {.works_along = axis_bit(axis)}; }
  auto fields() const { return std::tie(axis); }
  Types infer(const Operands& in) const;
  static std::optional<Shape> propagate(const Operands& in);
};

/// (x, sizes) -> one piece per size.
struct Split {
  static constexpr std::string_view kName = "Split";
  std::size_t axis = 0;

  Traits traits() const { return {.only_moves_data = true, .works_along = axis_bit(axis)}; }
  auto fields() const { return std::tie(axis); }
  Types infer(const Operands& in) const;
};

/// (x, starts, ends, steps, axes): negative bounds count from the end, and all are clamped to the axis.
struct Slice {
  static constexpr std::string_view kName = "Slice";
  static Traits traits() { return {.only_moves_data = true}; }

  /// The elements taken from one axis.
  struct Extent {
    std::int64_t first;
    std::int64_t count;
  };
  static Extent extent(std::int64_t size, std::int64_t start, std::int64_t end, std::int64_t step);

  static Types infer(const Operands& in);
  static std::optional<Shape> propagate(const Operands& in);
};

/// (x, begin, end, scalar value), with one amount per axis. A negative amount crops.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  /// `reflect` leaves the border element out of the mirror image; `symmetric` repeats it.
  enum class Mode : std::uint8_t { constant, edge, reflect, symmetric };
  Mode mode = Mode::constant;

  auto fields() const { return std::tie(mode); }
  Types infer(const Operands& in) const;
};

/// (start, stop, step), all scalars -> start, start + step, ... up to but not including stop.
struct Range {
  static constexpr std::string_view kName = "Range";
  static Traits traits() { return {.stepwise = true}; }

  static Types infer(const Operands& in);
};

}  // namespace onnx2ir
