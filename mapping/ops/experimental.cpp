// The experimental operators of early ONNX. They have left the standard, but not the models.

#include <array>

#include "ir/layers/slicing.hpp"
#include "mapping/ops/embedding_bags.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

Value per_channel(Builder& b, Value x, const std::vector<float>& values) {
  const Value list = b.cast(b.constant(Tensor::of({std::ssize(values)}, values)), x.element());
  return x.dim(1) == std::ssize(values) ? list : b.broadcast(list, b.dim(x, 1));
}

Values scale_and_shift(Builder& b, Value x, float scale, const std::vector<float>& shifts) {
  if (shifts.size() == 1 && (!x.type().shape || x.rank() < 2 || !x.dim(1).is_static()))
    return {b.add(b.mul(x, scale), shifts[0])};
  return {b.emit(ScaleShift{}, {x, per_channel(b, x, {scale}), per_channel(b, x, shifts)})};
}

Values affine(Builder& b, const OnnxNode& node) {
  return scale_and_shift(b, node.input(0), node.number("alpha", 1), {node.number("beta", 0)});
}

Values image_scaler(Builder& b, const OnnxNode& node) {
  const auto bias = node.attribute<std::vector<float>>("bias", {});
  return scale_and_shift(b, node.input(0), node.number("scale", 1), bias.empty() ? std::vector{0.0F} : bias);
}

/// The border is left, top, right, bottom; `scale`, a height and a width, overrides the last two.
Values crop(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Ints& border = node.required<Ints>("border");
  const Ints size = node.attribute<Ints>("scale", {});
  require(x.rank() == 4 && border.size() == 4 && (size.empty() || size.size() == 2),
          "needs an image, a border of 4 values and a scale of 2 or none");
  const Ints starts{border[1], border[0]};
  Ints ends;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t margin = border[3 - axis];
    const std::int64_t needed = checked_add(starts[axis], size.empty() ? margin : size[axis]);
    const Dim& whole = x.shape()[axis + 2];
    require(starts[axis] >= 0 && needed >= starts[axis] && (!whole.is_static() || needed <= whole.value()),
            "the part to keep does not lie inside {}", x.shape());
    const std::int64_t before_margin = margin == 0 ? Builder::kToTheEnd : -margin;
    ends.push_back(size.empty() ? before_margin : needed);
  }
  return {b.emit(Slice{}, {x, b.list(starts), b.list(ends), b.list({1, 1}), b.list({2, 3})})};
}

Values constant_fill(Builder& b, const OnnxNode& node) {
  const Value x = node.optional_input(0);
  const bool input_is_shape = node.flag("input_as_shape");
  const Ints written = node.attribute<Ints>("shape", {});
  const Ints extra = node.attribute<Ints>("extra_shape", {});
  require(x ? written.empty() : extra.empty(), "takes either an input, with an extra_shape, or a shape");
  Value shape = b.list(written);
  if (x) shape = input_is_shape ? b.cast(x, ElementType::i64) : b.shape_of(x);
  if (!extra.empty()) shape = b.concat({shape, b.list(extra)});
  return {b.filled(frontend::element_type(node.integer("dtype", 1)), node.number("value", 0), shape)};
}

Values scale(Builder& b, const OnnxNode& node) { return {b.mul(node.input(0), node.number("scale", 1))}; }

/// alpha * f(beta * x).
template <Activation::Function F>
Values scaled_activation(Builder& b, const OnnxNode& node) {
  return {b.mul(b.apply(F, b.mul(node.input(0), node.required<float>("beta"))), node.required<float>("alpha"))};
}

/// PyTorch's embedding_bag. Each row of indices is a bag, unless offsets say where the bags start in one long list.
Values aten(Builder& b, const OnnxNode& node) {
  node.choice<bool>("operator", {{"embedding_bag", true}});
  for (const char* name : {"scale_grad_by_freq", "sparse", "overload_name"}) node.ignore(name);
  const std::int64_t mode = node.required<std::int64_t>("mode");
  require(mode == 0 || mode == 1, "mode {} is not supported, only sums and means", mode);
  Value offsets = node.optional_input(2);
  if (node.flag("include_last_offset") && offsets) offsets = b.slice(offsets, 0, 0, -1);
  return {embedding_bags(b, {node.input(0), node.input(1), offsets, node.optional_input(3), mode == 1})};
}

}  // namespace

std::span<const Row> experimental_rows() {
  static constexpr std::array kRows{
      Row{"Affine", {1}, affine, "ScaleShift"},
      Row{"ConstantFill", {1}, constant_fill, "Broadcast, or a constant"},
      Row{"Crop", {1}, crop, "Slice", "Crop"},
      Row{"ImageScaler", {1}, image_scaler, "ScaleShift"},
      Row{"ATen", {1}, aten, "Gather, Reduce or ScatterND"},
      Row{"org.pytorch.aten.ATen", {1}, aten, "Gather, Reduce or ScatterND"},
      Row{"ParametricSoftplus", {1}, scaled_activation<Activation::Function::softplus>, "Activation, Eltwise"},
      Row{"Scale", {1}, scale, "Eltwise", "Power"},
      Row{"ScaledTanh", {1}, scaled_activation<Activation::Function::tanh>, "Activation, Eltwise"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
