#include "runtime/helpers/movement.hpp"

#include <algorithm>

#include "runtime/helpers/convert.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"

namespace onnx2ir::runtime {
namespace {

bool is_packed(const Tensor& x) { return bit_width(x.element()) < 8; }

/// f8e4m3 holds every value of every 4-bit type.
Tensor unpacked(const Tensor& x) { return convert(x, ElementType::f8e4m3); }

template <class T>
void copy_row(const T* from, std::int64_t step, std::int64_t length, T* to) {
  if (step == 1 && length > 1) {
    std::copy_n(from, length, to);
    return;
  }
  for (std::int64_t at = 0; at < length; ++at) to[at] = from[at * step];
}

}  // namespace

Tensor strided_copy(Session& session, const Tensor& x, Ints shape, const Ints& strides, std::int64_t first) {
  if (is_packed(x))
    return convert(session, strided_copy(session, unpacked(x), std::move(shape), strides, first), x.element());
  Rows row(shape, {strides});
  const bool is_whole = std::cmp_equal(row.length(), x.size()) && row.step(0) == 1 && first == 0;
  if (is_whole && element_count(shape) == row.length()) return x.reshaped(std::move(shape));
  Tensor y = session.allocate(x.element(), std::move(shape));
  with_bits(x.element(), [&]<class T>(T) {
    const T* const in = x.values<T>().data();
    T* const out = y.writable<T>().data();
    for (; row; ++row) copy_row(in + first + row.offset(0), row.step(0), row.length(), out + row.start());
  });
  return y;
}

Tensor permuted(Session& session, const Tensor& x, const Ints& order) {
  const Ints dense = dense_strides(x.shape());
  Ints shape(order.size());
  Ints strides(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    shape[axis] = x.shape()[order[axis]];
    strides[axis] = dense[order[axis]];
  }
  return strided_copy(session, x, std::move(shape), strides);
}

Ints order_with_last(const Ints& axes, std::size_t rank) {
  Ints order = index_range(0, rank);
  std::ranges::stable_partition(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  return order;
}

Ints inverse_order(const Ints& order) {
  Ints inverse(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Tensor broadcast_to(Session& session, const Tensor& x, Ints shape) {
  const Ints strides = broadcast_strides(x.shape(), shape.size());
  return strided_copy(session, x, std::move(shape), strides);
}

Tensor sliced(Session& session, const Tensor& x, std::size_t axis, std::int64_t first, std::int64_t count) {
  const Ints strides = dense_strides(x.shape());
  Ints shape = x.shape();
  shape[axis] = count;
  return strided_copy(session, x, std::move(shape), strides, first * strides[axis]);
}

Tensor taken(Session& session, const Tensor& x, std::size_t axis, const Ints& indices, const Tensor* filler) {
  Ints shape = x.shape();
  shape[axis] = std::ssize(indices);
  Tensor y = session.allocate(x.element(), std::move(shape));
  if (y.size() == 0) return y;
  const AxisLayout layout(x.shape(), axis);
  with_bits(x.element(), [&]<class T>(T) {
    const T* const in = x.values<T>().data();
    const T fill = filler != nullptr ? filler->values<T>().front() : T{};
    T* out = y.writable<T>().data();
    for (std::int64_t before = 0; before < layout.outer; ++before) {
      for (const std::int64_t index : indices) {
        if (index < 0) {
          std::fill_n(out, layout.inner, fill);
        } else {
          copy_row(in + layout.offset(before, index, 0), 1, layout.inner, out);
        }
        out += layout.inner;
      }
    }
  });
  return y;
}

Tensor concatenated(Session& session, std::span<const Tensor> pieces, std::size_t axis) {
  const Tensor& front = pieces.front();
  if (is_packed(front)) {
    Tensors wide(pieces.size());
    std::ranges::transform(pieces, wide.begin(), unpacked);
    return convert(session, concatenated(session, wide, axis), front.element());
  }
  Ints shape = front.shape();
  std::int64_t total = 0;
  for (const Tensor& piece : pieces) {
    if (piece.rank() == front.rank()) shape[axis] = piece.shape()[axis];
    if (piece.shape() != shape || piece.element() != front.element()) {
      fail("{} and {} cannot be joined along axis {}", front.type(), piece.type(), axis);
    }
    total = checked_add(total, shape[axis]);
  }
  shape[axis] = total;
  Tensor y = session.allocate(front.element(), std::move(shape));
  if (y.size() == 0) return y;
  const auto rows = static_cast<std::size_t>(size_between(y.shape(), 0, axis));
  const std::size_t stride = y.byte_size() / rows;
  std::byte* out = y.writable<std::byte>().data();
  for (const Tensor& piece : pieces) {
    const std::byte* const in = piece.bytes().data();
    const std::size_t length = piece.byte_size() / rows;
    for (std::size_t row = 0; row < rows; ++row) std::copy_n(in + row * length, length, out + row * stride);
    out += length;
  }
  return y;
}

Ints checked_indices(const Tensor& indices, std::int64_t size) {
  const Tensor wide = convert(indices, ElementType::i64);
  const std::span values = wide.values<std::int64_t>();
  Ints places(values.begin(), values.end());
  for (std::int64_t& place : places) {
    require(place >= 0 || !is_unsigned(indices.element()), "index {} is out of range for size {}",
            static_cast<std::uint64_t>(place), size);
    place = checked_index(place, size);
  }
  return places;
}

}  // namespace onnx2ir::runtime
