#pragma once

#include <cstdint>

#include "ir/op.hpp"

// Layers that read or write at computed positions. A negative index counts from the end.
namespace onnx2ir {

/// (x, indices): each element is x's at its own position, but with its index on `axis`.
/// The other axes of the two have the same sizes.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";
  std::size_t axis = 0;

  Traits traits() const { return {.only_moves_data = true, .works_along = axis_bit(axis)}; }
  auto fields() const { return std::tie(axis); }
  Types infer(const Operands& in) const;
};

/// (x, indices [..., K]): each row of indices picks a slice of x by the K axes after the shared `batch_axes`.
struct GatherND {
  static constexpr std::string_view kName = "GatherND";
  std::size_t batch_axes = 0;

  Traits traits() const {
    return {.only_moves_data = true, .keeps_samples_apart = batch_axes > 0, .further_samples = 0b10};
  }
  auto fields() const { return std::tie(batch_axes); }
  Types infer(const Operands& in) const;
};

/// What a scatter makes of an element and an update. Updates apply in order.
enum class Combine : std::uint8_t { replace, sum, prod, min, max };

/// (x, indices, updates): x, with each update at its own position, but with its index on `axis`.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  std::size_t axis = 0;
  Combine combine = Combine::replace;

  Traits traits() const { return {.works_along = axis_bit(axis)}; }
  auto fields() const { return std::tie(axis, combine); }
  Types infer(const Operands& in) const;
};

/// (x, indices [..., K], updates): x, with the slices that GatherND would pick updated.
struct ScatterND {
  static constexpr std::string_view kName = "ScatterND";
  Combine combine = Combine::replace;

  auto fields() const { return std::tie(combine); }
  static Types infer(const Operands& in);
};

/// (x, scalar axis) -> the running sums.
struct CumSum {
  static constexpr std::string_view kName = "CumSum";
  /// Whether each sum leaves out the element at its own place.
  bool exclusive = false;
  bool reverse = false;

  auto fields() const { return std::tie(exclusive, reverse); }
  static Types infer(const Operands& in);
};

}  // namespace onnx2ir
