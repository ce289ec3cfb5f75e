#pragma once

#include <cstdint>

#include "ir/op.hpp"

namespace onnx2ir {

/// (x, axes). An empty list reduces nothing; an empty tensor gives the operation's identity.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  enum class Operation : std::uint8_t { sum, mean, prod, max, min, l1, l2, logical_and, logical_or };
  Operation operation = Operation::sum;
  bool keep_dims = true;

  auto fields() const { return std::tie(operation, keep_dims); }
  Types infer(const Operands& in) const;
  std::optional<Shape> propagate(const Operands& in) const;
};

/// (x) -> the i64 index of the first maximum along `axis`, which stays with size 1.
struct ArgMax {
  static constexpr std::string_view kName = "ArgMax";
  std::size_t axis = 0;
  /// Finds the first minimum instead.
  bool minimum = false;

  Traits traits() const { return {.works_along = axis_bit(axis), .gives_positions = true}; }
  auto fields() const { return std::tie(axis, minimum); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
