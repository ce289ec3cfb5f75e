#pragma once

#include <cstddef>
#include <string>

#include "ir/tensor.hpp"

namespace onnx2ir {

/// How a tensor compares with what it should be.
struct Difference {
  std::string name;
  TensorType expected;
  TensorType actual;
  /// Whether the types are so different that no element was compared.
  bool is_incomparable = false;
  std::size_t element_count = 0;
  /// The elements that are further off than the tolerance allows.
  std::size_t wrong_count = 0;
  /// Infinite where only one side is finite.
  double largest_error = 0;
  /// The largest magnitude among the expected values.
  double scale = 0;

  bool agrees() const { return !is_incomparable && wrong_count == 0; }
};

/// Compares tensors with as many elements, of any types. Integers and booleans must be equal, and so must infinities
/// and NaN; a float may be off by `tolerance` times the sum of its own magnitude and a tenth of the scale.
Difference compare_elements(const Tensor& expected, const Tensor& actual, double tolerance);

/// "largest error 2.4e-07 in values up to 1.3", or what is wrong.
std::string to_string(const Difference& difference);

}  // namespace onnx2ir
