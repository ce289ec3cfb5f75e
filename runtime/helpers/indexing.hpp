#pragma once

#include <cstdint>

#include "ir/layers/indexing.hpp"
#include "ir/tensor.hpp"
#include "runtime/session.hpp"

// What gathering and scattering have in common. An index that is out of range throws.
namespace onnx2ir::runtime {

/// For each of the indices, the flat place in `shape` that has its position, but its value on `axis`.
Ints element_places(const Ints& shape, const Tensor& indices, std::size_t axis);

/// For each row of indices, the number of the slice of `shape` that it picks.
Ints slice_places(const Ints& shape, const Tensor& indices, std::size_t batch_axes);

/// x, seen as equal slices, with the one at each of the places combined with the next slice of `updates`.
Tensor scattered(Session& session, const Tensor& x, const Ints& places, const Tensor& updates, Combine combine);

}  // namespace onnx2ir::runtime
