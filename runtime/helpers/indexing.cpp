#include "runtime/helpers/indexing.hpp"

#include <algorithm>
#include <utility>

#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
T combined(Combine combine, T element, T update) {
  switch (combine) {
    case Combine::sum: return plus(element, update);
    case Combine::prod: return times(element, update);
    case Combine::min: return minimum(element, update);
    case Combine::max: return maximum(element, update);
    case Combine::replace: break;
  }
  return update;
}

}  // namespace

Ints element_places(const Ints& shape, const Tensor& indices, std::size_t axis) {
  Ints places = checked_indices(indices, shape[axis]);
  Ints strides = dense_strides(shape);
  const std::int64_t stride = std::exchange(strides[axis], 0);
  for (Rows row(indices.shape(), {strides}); row; ++row) {
    for (std::int64_t at = 0; at < row.length(); ++at) {
      std::int64_t& place = places[row.start() + at];
      place = place * stride + row.offset(0) + at * row.step(0);
    }
  }
  return places;
}

Ints slice_places(const Ints& shape, const Tensor& indices, std::size_t batch_axes) {
  const std::size_t last = indices.rank() - 1;
  const std::int64_t depth = indices.shape().back();
  const std::int64_t rows_per_batch = size_between(indices.shape(), batch_axes, last);
  const Ints given = indices.to_ints();
  Ints places(size_between(indices.shape(), 0, last));
  for (std::int64_t row = 0; row < std::ssize(places); ++row) {
    places[row] = row / rows_per_batch;
    for (std::int64_t at = 0; at < depth; ++at) {
      const std::int64_t size = shape[batch_axes + at];
      places[row] = places[row] * size + checked_index(given[row * depth + at], size);
    }
  }
  return places;
}

Tensor scattered(Session& session, const Tensor& x, const Ints& places, const Tensor& updates, Combine combine) {
  if (places.empty()) return x;
  const std::size_t length = updates.size() / places.size();
  Tensor y = session.allocate(x.element(), x.shape());
  with_number(x.element(), [&]<class T>(T) {
    std::ranges::copy(x.values<T>(), y.writable<T>().begin());
    const T* update = updates.values<T>().data();
    for (const std::int64_t place : places) {
      for (T& element : y.writable<T>().subspan(place * length, length)) {
        element = combined(combine, element, *update++);
      }
    }
  });
  return y;
}

}  // namespace onnx2ir::runtime
