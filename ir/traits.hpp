#pragma once

#include <cstddef>
#include <cstdint>

namespace onnx2ir {

/// What a pass may assume of a layer without knowing its type. Each layer declares its own.
struct Traits {
  /// Its result must be neither computed in advance nor shared with an equal layer.
  bool opaque = false;
  /// It gives other numbers each time.
  bool random = false;
  /// It reads or writes what the model keeps from one run to the next.
  bool stateful = false;
  /// It must run even if nothing reads its result.
  bool has_effect = false;
  /// Each element of the result follows from the inputs' elements at that place, after broadcasting.
  bool elementwise = false;
  /// The results hold elements of the first input, unchanged. The other inputs only say which.
  bool only_moves_data = false;
  /// The result is the first input in another shape.
  bool only_reshapes = false;
  /// The first axis of the first input runs over samples, and each result depends on its own sample alone.
  bool keeps_samples_apart = false;
  /// One bit for each further input whose first axis runs over the same samples.
  std::uint8_t further_samples = 0;
  /// One bit for each axis along which elements meet or move. If there are any, the results and the inputs of their
  /// rank correspond place by place on all other axes.
  std::uint32_t works_along = 0;
  /// Each result is a sum over many trained weights.
  bool has_weights = false;
  /// An output holds sizes or positions, whatever the inputs' elements are.
  bool gives_positions = false;
  /// The least change in an input can make the result jump.
  bool stepwise = false;
  /// The result repeats as an input grows, so that input's absolute error counts, however large it is.
  bool periodic = false;
};

/// For `Traits::works_along`.
constexpr std::uint32_t axis_bit(std::size_t axis) { return axis < 32 ? std::uint32_t{1} << axis : 0; }

}  // namespace onnx2ir
