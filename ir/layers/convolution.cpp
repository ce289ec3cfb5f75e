#include "ir/layers/convolution.hpp"

#include <algorithm>

namespace onnx2ir {
namespace {

/// Small enough that no sum or product of two window attributes overflows.
constexpr std::int64_t kLargestAttribute = (std::int64_t{1} << 31) - 1;

void validate_list(const Ints& list, std::string_view name, std::size_t length, std::int64_t least) {
  require(list.size() == length, "{} has {} values for {} spatial axes", name, list.size(), length);
  for (const std::int64_t value : list) {
    require(value >= least && value <= kLargestAttribute, "{} holds {}, which is out of range", name, value);
  }
}

/// Checks what both convolutions have in common and returns the weights' shape.
const Shape& validated_weights(const Operands& in, const Window& window, std::int64_t groups) {
  in.expect_count(2, 3);
  in.float_element();
  window.validate(in.shape(0));
  const Shape& weights = in.shape(1, window.rank() + 2);
  require(weights.part(2, weights.size()).may_equal(Shape(window.kernel)), "weights of shape {} do not have kernel {}",
          weights, Shape(window.kernel));
  require(groups >= 1 && (!weights[0].is_static() || weights[0].value() % groups == 0),
          "{} channels cannot be split into {} groups", weights[0], groups);
  return weights;
}

Dim output_channels(const Operands& in, const Dim& channels) {
  return in.size() == 3 ? merge(channels, in.shape(2, 1)[0], "bias length") : channels;
}

Shape slide(const Window& window, const Shape& input, const Dim& channels, bool round_up) {
  Shape output{input[0], channels};
  output.reserve(input.size());
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    output.push_back(window.positions(axis, input[axis + 2], round_up));
  }
  return output;
}

}  // namespace

Window Window::plain(Ints kernel) {
  const std::size_t rank = kernel.size();
  return {std::move(kernel), Ints(rank, 1), Ints(rank, 1), Ints(rank, 0), Ints(rank, 0)};
}

std::int64_t Window::span(std::size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

bool Window::has_padding() const {
  const auto nonzero = [](std::int64_t pad) { return pad != 0; };
  return auto_pad != AutoPad::none || std::ranges::any_of(pads_begin, nonzero) ||
         std::ranges::any_of(pads_end, nonzero);
}

bool Window::is_dilated() const {
  return std::ranges::any_of(dilations, [](std::int64_t dilation) { return dilation != 1; });
}

bool Window::may_start_in_padding() const {
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (pads_end[axis] + strides[axis] > span(axis)) return true;
  }
  return false;
}

void Window::validate(const Shape& input) const {
  require(input.size() >= 3, "the input's shape {} has no spatial axis", input);
  const std::size_t axes = input.size() - 2;
  validate_list(kernel, "the kernel", axes, 1);
  validate_list(strides, "strides", axes, 1);
  validate_list(dilations, "dilations", axes, 1);
  validate_list(pads_begin, "pads", axes, 0);
  validate_list(pads_end, "pads", axes, 0);
}

Window Window::resolved(const Shape& input) const {
  if (auto_pad == AutoPad::none) return *this;
  validate(input);
  Window result = *this;
  result.auto_pad = AutoPad::none;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    const Dim& size = input[axis + 2];
    const std::int64_t stride = strides[axis];
    if (stride != 1 && !size.is_static()) return *this;
    const std::int64_t last_step = stride == 1 ? 1 : (size.value() - 1) % stride + 1;
    const std::int64_t total = std::max<std::int64_t>(span(axis) - last_step, 0);
    result.pads_begin[axis] = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
    result.pads_end[axis] = total - result.pads_begin[axis];
  }
  return result;
}

Dim Window::positions(std::size_t axis, const Dim& size, bool round_up) const {
  const std::int64_t stride = strides[axis];
  if (auto_pad != AutoPad::none) return (size + (stride - 1)) / stride;
  const std::int64_t slack = pads_begin[axis] + pads_end[axis] - span(axis);
  if (!size.is_static()) {
    if (round_up) return Dim::derived_size("windows", {size, pads_begin[axis], slack, stride});
    return (size + (slack + stride)).as_size() / stride;
  }
  const std::int64_t travel = checked_add(size.value(), slack + (round_up ? stride - 1 : 0));
  require(travel >= 0, "a kernel that spans {} does not fit into a padded input of {}", span(axis),
          size + (slack + span(axis)));
  const std::int64_t steps = travel / stride;
  const bool last_starts_outside = round_up && steps * stride - pads_begin[axis] >= size.value();
  return last_starts_outside ? steps : steps + 1;
}

Types Convolution::infer(const Operands& in) const {
  const Shape& weights = validated_weights(in, window, groups);
  const Shape& input = in.shape(0);
  require(input[1].may_equal(weights[1] * groups), "the input has {} channels, but weights {} in {} groups need {}",
          input[1], weights, groups, weights[1] * groups);
  return {{in.element(0), slide(window, input, output_channels(in, weights[0]), false)}};
}

Types Deconvolution::infer(const Operands& in) const {
  const Shape& weights = validated_weights(in, window, groups);
  const Shape& input = in.shape(0);
  merge(input[1], weights[0], "input channel count");
  validate_list(output_padding, "output_padding", window.rank(), 0);
  require(window.auto_pad == Window::AutoPad::none, "needs explicit pads");
  Shape output{input[0], output_channels(in, weights[1] * groups)};
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    const std::int64_t stride = window.strides[axis];
    const std::int64_t margin =
        window.span(axis) - stride + output_padding[axis] - window.pads_begin[axis] - window.pads_end[axis];
    output.push_back((input[axis + 2] * stride + margin).as_size());
    require(output.back().is_size(), "the pads are larger than the output");
  }
  return {{in.element(0), output}};
}

Types Pooling::infer(const Operands& in) const {
  in.expect_count(1);
  const Shape& input = in.shape(0);
  window.validate(input);
  if (method == Method::average) in.float_element();
  Types types{{in.element(0), slide(window, input, input[1], round_up)}};
  if (with_indices) types.push_back({ElementType::i64, types.front().shape});
  return types;
}

}  // namespace onnx2ir
