#include "ir/layers/reshaping.hpp"

#include <algorithm>
#include <utility>

namespace onnx2ir {
namespace {

Shape sizes_from(const Operands& in, std::size_t index) {
  Shape sizes = in.list(index);
  for (Dim& size : sizes) {
    size = size.as_size();
    require(size.is_size(), "size {} is negative", size);
  }
  return sizes;
}

}  // namespace

Types ShapeOf::infer(const Operands& in) {
  in.expect_count(1);
  const std::optional<Shape>& shape = in.type(0).shape;
  return {{ElementType::i64, Shape{shape ? Dim(std::ssize(*shape)) : Dim::unknown_size()}}};
}

Types Reshape::infer(const Operands& in) const {
  in.expect_count(2);
  if (!in.shape(1).is_static()) return {{in.element(0), std::nullopt}};
  const std::optional<Shape>& input = in.type(0).shape;
  const Shape target = in.list(1);
  require(std::ranges::count(target, Dim(-1)) <= 1, "shape {} holds -1 more than once", target);
  Shape output = target;
  // Copied axes are left out on both sides, so that the remainder is defined even where one of them is empty.
  Shape source = input.value_or(Shape::unknown(1));
  Dim given = 1;
  std::optional<std::size_t> remainder;
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    Dim& dim = output[axis];
    if (dim == -1) {
      remainder = axis;
    } else if (dim == 0 && zero_copies) {
      require(!input || axis < input->size(), "shape {} copies an axis that the input lacks", target);
      dim = input ? std::exchange(source[axis], 1) : Dim::unknown_size();
    } else {
      require(dim.is_size() || !dim.is_static(), "shape {} holds a negative size", target);
      if (!dim.is_size()) dim = Dim::unknown_size();
      given = given * dim;
    }
  }
  const Dim count = source.element_count();
  const bool all_known = count.is_static() && given.is_static();
  const bool fits = remainder ? !all_known || count.divide_exactly(given).has_value()
                              : !input || input->element_count().may_equal(output.element_count());
  if (!fits) fail("cannot reshape {} to {}: the numbers of elements differ", in.shape(0), target);
  if (remainder) output[*remainder] = given == 0 ? Dim::unknown_size() : count / given;
  return {{in.element(0), output}};
}

Types Squeeze::infer(const Operands& in) {
  in.expect_count(2);
  const Shape& input = in.shape(0);
  const Shape axes = in.list(1);
  require(axes.size() <= input.size(), "shape {} does not have {} axes to drop", input, axes.size());
  if (!axes.is_static()) return {{in.element(0), Shape::unknown(input.size() - axes.size())}};
  Ints dropped = normalize_axes(axes.to_ints(), input.size());
  std::ranges::sort(dropped, std::greater{});
  Shape output = input;
  for (const std::int64_t axis : dropped) {
    require(output.begin()[axis].may_equal(1), "axis {} of shape {} does not have size 1", axis, input);
    output.erase(output.begin() + axis);
  }
  return {{in.element(0), output}};
}

Types Unsqueeze::infer(const Operands& in) {
  in.expect_count(2);
  Shape output = in.shape(0);
  const Shape axes = in.list(1);
  const std::size_t rank = output.size() + axes.size();
  if (!axes.is_static()) return {{in.element(0), Shape::unknown(rank)}};
  Ints inserted = normalize_axes(axes.to_ints(), rank);
  std::ranges::sort(inserted);
  for (const std::int64_t axis : inserted) output.insert(output.begin() + axis, 1);
  return {{in.element(0), output}};
}

Types Permute::infer(const Operands& in) const {
  in.expect_count(1);
  const Shape& input = in.shape(0);
  require(std::ranges::is_permutation(order, index_range(0, input.size())), "{} is not a permutation of {} axes",
          Shape(order), input.size());
  Shape output;
  for (const std::int64_t axis : order) output.push_back(input.begin()[axis]);
  return {{in.element(0), output}};
}

Types Broadcast::infer(const Operands& in) {
  in.expect_count(2);
  if (!in.shape(1).is_static()) return {{in.element(0), std::nullopt}};
  return {{in.element(0), broadcast(in.shape(0), sizes_from(in, 1))}};
}

Types Tile::infer(const Operands& in) {
  in.expect_count(2);
  Shape output = in.shape(0);
  const Shape repeats = sizes_from(in, 1);
  require(repeats.size() == output.size(), "{} repeats do not suit shape {}", repeats.size(), output);
  std::ranges::transform(output, repeats, output.begin(), std::multiplies{});
  return {{in.element(0), output}};
}

}  // namespace onnx2ir
