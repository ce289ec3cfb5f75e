#pragma once

#include <cstdint>

#include "ir/op.hpp"

namespace onnx2ir {

/// (x), along that one axis.
struct SoftMax {
  static constexpr std::string_view kName = "SoftMax";
  std::size_t axis = 0;
  /// Gives the logarithm of the result.
  bool log = false;

  Traits traits() const { return {.works_along = axis_bit(axis)}; }
  auto fields() const { return std::tie(axis, log); }
  Types infer(const Operands& in) const;
};

/// (x [N, C, ...]) -> x / (bias + alpha / size * sum of squares) ^ beta, over an odd number of neighbouring channels.
struct Norm {
  static constexpr std::string_view kName = "Norm";
  static Traits traits() { return {.keeps_samples_apart = true}; }
  std::int64_t size = 1;
  float alpha = 0;
  float beta = 0;
  float bias = 1;

  auto fields() const { return std::tie(size, alpha, beta, bias); }
  Types infer(const Operands& in) const;
};

/// (x) -> (x - mean) / sqrt(variance + epsilon), both taken over `axes`.
struct Mvn {
  static constexpr std::string_view kName = "MVN";
  Ints axes;
  float epsilon = 0;

  Traits traits() const {
    Traits traits;
    for (const std::size_t axis : axes) traits.works_along |= axis_bit(axis);
    return traits;
  }
  auto fields() const { return std::tie(axes, epsilon); }
  Types infer(const Operands& in) const;
};

class Builder;
class Value;

/// What the layer computes, from an average pooling. Its window may be even here.
Value norm_by_pooling(Builder& b, const Norm& layer, Value x);

}  // namespace onnx2ir
