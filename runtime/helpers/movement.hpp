#pragma once

#include <cstdint>
#include <span>

#include "ir/tensor.hpp"
#include "runtime/session.hpp"

// Copying elements of any type, whatever they mean.
namespace onnx2ir::runtime {

/// The tensor of `shape` whose element at p is x's at the flat index `first + p . strides`, which must exist.
Tensor strided_copy(Session& session, const Tensor& x, Ints shape, const Ints& strides, std::int64_t first = 0);

/// Output axis i is input axis order[i].
Tensor permuted(Session& session, const Tensor& x, const Ints& order);
/// The order that puts `axes` last and keeps the others as they are.
Ints order_with_last(const Ints& axes, std::size_t rank);
Ints inverse_order(const Ints& order);

Tensor broadcast_to(Session& session, const Tensor& x, Ints shape);

/// `count` places along `axis`, from `first` on.
Tensor sliced(Session& session, const Tensor& x, std::size_t axis, std::int64_t first, std::int64_t count);

/// The places `indices` along `axis`. Each must exist, or be -1 for the scalar `filler`.
Tensor taken(Session& session, const Tensor& x, std::size_t axis, const Ints& indices, const Tensor* filler = nullptr);

/// Throws unless the pieces, at least one, differ in nothing but their size along `axis`.
Tensor concatenated(Session& session, std::span<const Tensor> pieces, std::size_t axis);

/// The elements of an integer tensor as places along an axis, negative ones counted from the end. Throws if one is
/// out of range.
Ints checked_indices(const Tensor& indices, std::int64_t size);

}  // namespace onnx2ir::runtime
