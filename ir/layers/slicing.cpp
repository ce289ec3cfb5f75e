#include "ir/layers/slicing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace onnx2ir {
namespace {

/// The number of steps that start before `distance` is covered.
std::int64_t step_count(std::int64_t distance, std::int64_t step) {
  if (distance == 0 || (distance > 0) != (step > 0)) return 0;
  return (distance - (step > 0 ? 1 : -1)) / step + 1;
}

Dim sliced_size(const Dim& size, const Dim& start, const Dim& end, const Dim& step) {
  require(step != 0, "a step is zero");
  if (size.is_static() && start.is_static() && end.is_static() && step.is_static()) {
    return Slice::extent(size.value(), start.value(), end.value(), step.value()).count;
  }
  // Bounds that count from the same end keep their order, whatever the size.
  if (start.is_static() && end.is_static() && step.is_static() && (start.value() < 0) == (end.value() < 0) &&
      step.value() > 0 && end.value() <= start.value()) {
    return 0;
  }
  const bool to_the_end = end == size || (end.is_static() && end.value() >= std::numeric_limits<std::int32_t>::max());
  if (start == 0 && step == 1 && to_the_end) return size;
  return Dim::derived_size("slice", {size, start, end, step});
}

Dim range_length(const Operands& in) {
  const std::optional<Tensor>& start = in[0].constant;
  const std::optional<Tensor>& stop = in[1].constant;
  const std::optional<Tensor>& step = in[2].constant;
  require(!step || step->double_at(0) != 0, "the step is zero");
  const bool integral = is_integer(in.element(0));
  if (start && stop && step) {
    if (integral) return step_count((Dim(stop->int_at(0)) - start->int_at(0)).value(), step->int_at(0));
    const double length = std::ceil((stop->double_at(0) - start->double_at(0)) / step->double_at(0));
    require(length < 0x1p62, "a range of {} elements is too large", length);
    return static_cast<std::int64_t>(std::max(length, 0.0));
  }
  if (!integral) return Dim::unknown_size();
  const Shape bounds{in.list(0)[0], in.list(1)[0], in.list(2)[0]};
  if (bounds[0] == 0 && bounds[1].is_size() && bounds[2] == 1) return bounds[1];
  return Dim::derived_size("range", {bounds[0], bounds[1], bounds[2]});
}

}  // namespace

Types Concat::infer(const Operands& in) const {
  const ElementType element = in.common_element();
  Shape output = in.shape(0);
  normalize_axis(static_cast<std::int64_t>(axis), output.size());
  for (std::size_t index = 1; index < in.size(); ++index) {
    const Shape& piece = in.shape(index, output.size());
    for (std::size_t at = 0; at < output.size(); ++at) {
      output[at] = at == axis ? output[at] + piece[at] : merge(output[at], piece[at], "size");
    }
  }
  return {{element, output}};
}

std::optional<Shape> Concat::propagate(const Operands& in) {
  Shape joined;
  for (std::size_t index = 0; index < in.size(); ++index) {
    const std::optional<Shape> piece = in[index].contents();
    if (!piece) return std::nullopt;
    joined.insert(joined.end(), piece->begin(), piece->end());
  }
  return joined;
}

Types Split::infer(const Operands& in) const {
  in.expect_count(2);
  const Shape& input = in.shape(0);
  normalize_axis(static_cast<std::int64_t>(axis), input.size());
  Types pieces;
  Dim total = 0;
  for (const Dim& size : in.list(1)) {
    Shape piece = input;
    piece[axis] = size.as_size();
    require(piece[axis].is_size(), "size {} is negative", size);
    total = total + piece[axis];
    pieces.push_back({in.element(0), std::move(piece)});
  }
  require(total.may_equal(input[axis]), "the pieces add up to {}, but the axis has {}", total, input[axis]);
  return pieces;
}

Slice::Extent Slice::extent(std::int64_t size, std::int64_t start, std::int64_t end, std::int64_t step) {
  if (size == 0) return {0, 0};
  const std::int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<std::int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<std::int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  return {start, step_count(end - start, step)};
}

Types Slice::infer(const Operands& in) {
  in.expect_count(5);
  Shape output = in.shape(0);
  const Shape starts = in.list(1);
  const Shape ends = in.list(2);
  const Shape steps = in.list(3);
  const Shape axes = in.list(4);
  require(ends.size() == starts.size() && steps.size() == starts.size() && axes.size() == starts.size(),
          "starts, ends, steps and axes differ in length");
  if (!axes.is_static()) return {{in.element(0), Shape::unknown(output.size())}};
  const Ints places = normalize_axes(axes.to_ints(), output.size());
  for (std::size_t at = 0; at < places.size(); ++at) {
    Dim& size = output.begin()[places[at]];
    size = sliced_size(size, starts[at], ends[at], steps[at]);
  }
  return {{in.element(0), output}};
}

std::optional<Shape> Slice::propagate(const Operands& in) {
  const std::optional<Shape> whole = in[0].contents();
  const std::optional<Ints> starts = in.ints(1);
  const std::optional<Ints> ends = in.ints(2);
  const std::optional<Ints> steps = in.ints(3);
  if (!whole || !starts || !ends || !steps || starts->size() != 1) return std::nullopt;
  const Extent taken = extent(std::ssize(*whole), starts->front(), ends->front(), steps->front());
  Shape part;
  for (std::int64_t at = 0; at < taken.count; ++at) part.push_back(whole->begin()[taken.first + at * steps->front()]);
  return part;
}

Types Pad::infer(const Operands& in) const {
  in.expect_count(4);
  Shape output = in.shape(0);
  const Shape begin = in.list(1);
  const Shape end = in.list(2);
  require(begin.size() == output.size() && end.size() == output.size(), "the pads do not suit shape {}", output);
  require(in.element(3) == in.element(0) && in.shape(3).empty(), "the value must be a {} scalar", in.element(0));
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    const Dim padded = (output[axis] + (begin[axis] + end[axis])).as_size();
    require(padded.is_size(), "the pads crop more than axis {} holds", axis);
    require(mode == Mode::constant || output[axis] != 0 || padded == 0, "an empty axis has no border to pad with");
    output[axis] = padded;
  }
  return {{in.element(0), output}};
}

Types Range::infer(const Operands& in) {
  in.expect_count(3);
  for (std::size_t index = 0; index < in.size(); ++index) in.shape(index, 0);
  return {{in.common_element(), Shape{range_length(in)}}};
}

}  // namespace onnx2ir
