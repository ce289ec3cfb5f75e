#pragma once

#include <algorithm>
#include <span>

#include "ir/graph.hpp"

namespace onnx2ir::classic {

/// Bounds on the elements of an integer or boolean tensor. IR v7 has only FP32 and I32 to hold them in, so they
/// decide what it can compute exactly.
struct IntegerRange {
  double low = 0;
  double high = 0;

  static IntegerRange of(ElementType element);
  /// Reads the tensor window by window.
  static IntegerRange of(const Tensor& tensor);

  double magnitude() const { return std::max(-low, high); }
  bool lies_in(const IntegerRange& other) const { return low >= other.low && high <= other.high; }
  bool fits_f32() const { return magnitude() <= 0x1p24; }
  bool fits_i32() const { return lies_in(of(ElementType::i32)); }
};

/// What a layer's integer output would be if nothing wrapped round, given the range of each input.
IntegerRange result_range(const Layer& layer, std::size_t output, std::span<const IntegerRange> inputs);

}  // namespace onnx2ir::classic
