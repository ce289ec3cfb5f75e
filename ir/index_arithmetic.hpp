#pragma once

#include <cstdint>

#include "ir/builder.hpp"

// Index arithmetic for mappings and rewrites. All results are i64.
namespace onnx2ir {

/// 0, 1, ... along one axis of x, shaped to broadcast against it.
Value positions_along(Builder& b, Value x, std::size_t axis);

/// The indices, with negative ones counted from `size`.
Value from_the_front(Builder& b, Value indices, Value size);

/// The shape of x with the list `sizes` in the place of `axis`.
Value shape_with(Builder& b, Value x, std::size_t axis, Value sizes);

/// x as [outer, size, inner] around `axis`.
Value around_axis(Builder& b, Value x, std::size_t axis);

/// Entry `index` of a list, as a list of one.
Value entry(Builder& b, Value list, std::size_t index);

/// A list of axes, in which a constant names each only once. ONNX Runtime tolerates repeats.
Value without_repeats(Builder& b, Value axes, std::size_t rank);

}  // namespace onnx2ir
