#include "ir/index_arithmetic.hpp"
#include <set>

namespace onnx2ir {

Value positions_along(Builder& b, Value x, std::size_t axis) {
  return b.along_axis(b.iota(b.dim(x, static_cast<std::int64_t>(axis))), axis, x.rank());
}

Value from_the_front(Builder& b, Value indices, Value size) {
  const Value given = b.cast(indices, ElementType::i64);
  return b.select(b.less(given, 0), b.add(given, size), given);
}

Value shape_with(Builder& b, Value x, std::size_t axis, Value sizes) {
  Values pieces;
  if (axis > 0) pieces.push_back(b.dims(x, index_range(0, axis)));
  pieces.push_back(sizes);
  if (axis + 1 < x.rank()) pieces.push_back(b.dims(x, index_range(axis + 1, x.rank())));
  return b.concat(pieces);
}

Value around_axis(Builder& b, Value x, std::size_t axis) {
  return b.reshape(x, b.concat({b.dim_product(x, index_range(0, axis)), b.dim(x, static_cast<std::int64_t>(axis)),
                                b.dim_product(x, index_range(axis + 1, x.rank()))}));
}

Value entry(Builder& b, Value list, std::size_t index) {
  return b.gather(list, b.list({static_cast<std::int64_t>(index)}));
}

Value without_repeats(Builder& b, Value axes, std::size_t rank) {
  if (axes.constant() == nullptr) return axes;
  std::set<std::int64_t> distinct;
  for (const std::int64_t axis : axes.constant()->to_ints())
    distinct.insert(static_cast<std::int64_t>(normalize_axis(axis, rank)));
  return distinct.size() == axes.constant()->size() ? axes : b.list({distinct.begin(), distinct.end()});
}

}  // namespace onnx2ir
