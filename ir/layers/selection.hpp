#pragma once

#include <cstdint>

#include "ir/op.hpp"

// Layers that choose among elements by their values.
namespace onnx2ir {

/// (x, scalar k) -> the k largest along `axis`, in order, and their i64 indices. Of equals the earlier comes first.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  std::size_t axis = 0;
  bool smallest = false;
  /// Whether another order among equals would still be a sound answer, so that a target may trade it for speed.
  bool may_reorder_ties = false;

  Traits traits() const { return {.works_along = axis_bit(axis), .gives_positions = true}; }
  auto fields() const { return std::tie(axis, smallest, may_reorder_ties); }
  Types infer(const Operands& in) const;
};

/// (x) -> i64 [rank, count]: the positions of the elements that are not zero, in row-major order.
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  static Traits traits() { return {.gives_positions = true}; }

  static Types infer(const Operands& in);
};

/// (boxes [N, B, 4], scores [N, C, B], and the scalars: most boxes per class, overlap threshold, score threshold)
/// -> i64 [count, 3]: the image, class and index of each box that survives, best first within its class.
/// A box needs a score above the one threshold, and falls to a better one that overlaps it by more than the other.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";
  static Traits traits() { return {.gives_positions = true}; }
  /// Whether a box is a centre and a size, rather than two opposite corners.
  bool centered = false;
  /// Instead, a box is five numbers: a centre, a size, and a clockwise angle in radians.
  bool rotated = false;

  auto fields() const { return std::tie(centered, rotated); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
