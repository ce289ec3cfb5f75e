// Operations on each element, and along some axes.
#include <algorithm>
#include <array>
#include <cmath>
#include "converter/foreign_ir/operations.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/normalization.hpp"

namespace onnx2ir::foreign {
namespace {

using Function = Activation::Function;

Values identity(Builder& /*b*/, const NetLayer& /*source*/, const Values& inputs) { return {operand(inputs, 0)}; }

Values convert_like(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return {b.cast(operand(inputs, 0), operand(inputs, 1).element())};
}

Values promote_types(Builder& b, const NetLayer& source, const Values& inputs) {
  return as_declared(b, source, {operand(inputs, 0), operand(inputs, 1)});
}

Values squared_difference(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  const Value difference = b.sub(operand(inputs, 0), operand(inputs, 1));
  return {b.mul(difference, difference)};
}

Values logical_xor(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return {b.eltwise(Eltwise::Operation::logical_xor, operand(inputs, 0), operand(inputs, 1))};
}

Values hard_sigmoid(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return {b.emit(Activation{Function::hard_sigmoid, 1.F / 6, 0.5F}, inputs)};
}

Values swish(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  if (inputs.size() < 2 || inputs[1].constant() != nullptr) return {};
  return {b.mul(inputs[0], b.apply(Function::sigmoid, b.mul(inputs[0], inputs[1])))};
}

Values is_finite(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  const Value x = operand(inputs, 0);
  return {b.logical_not(b.logical_or(b.apply(Function::is_nan, x), b.apply(Function::is_inf, x)))};
}

Values is_inf(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto flag = [&source](const std::string& name) {
    return frontend::Attribute{name, std::int64_t{source.flag(name, true)}};
  };
  return apply_operator(b, "IsInf", inputs, {flag("detect_negative"), flag("detect_positive")});
}

Values round(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  if (!is_float(x.element())) return {x};
  if (choice_index(source, "mode", std::to_array<std::string_view>({"half_to_even", "half_away_from_zero"})) == 0)
    return {};
  const Value size = b.apply(Function::abs, x);
  const Value whole = b.apply(Function::floor, size);
  return {b.mul(b.apply(Function::sign, x), b.select(b.less(b.sub(size, whole), 0.5), whole, b.add(whole, 1)))};
}

Values keep_integers(Builder& /*b*/, const NetLayer& /*source*/, const Values& inputs) {
  return is_float(operand(inputs, 0).element()) ? Values() : inputs;
}

Values clamp(Builder& b, const NetLayer& source, const Values& inputs) {
  Value x = operand(inputs, 0);
  if (is_float(x.element())) return {};
  if (source.number("min") > lowest_value(x.element())) x = b.max(x, std::ceil(source.number("min")));
  if (source.number("max") < highest_value(x.element())) x = b.min(x, std::floor(source.number("max")));
  return {x};
}

Values einsum(Builder& b, const NetLayer& source, const Values& inputs) {
  return apply_operator(b, "Einsum", inputs, {{"equation", source.text("equation")}});
}

Values batch_normalization(Builder& b, const NetLayer& source, const Values& inputs) {
  require(inputs.size() == 5, "needs 5 inputs");
  Values operands = inputs;
  // The first version has the data third.
  if (source.version != "opset5") std::rotate(operands.begin(), operands.begin() + 2, operands.begin() + 3);
  return apply_operator(b, "BatchNormalization", operands, {{"epsilon", source.single("epsilon")}});
}

Values group_normalization(Builder& b, const NetLayer& source, const Values& inputs) {
  return apply_operator(b, "GroupNormalization", inputs,
                        {{"num_groups", source.integer("num_groups")}, {"epsilon", source.single("epsilon")}});
}

/// The version of opset 2 has no input for the axes.
Values mvn(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const Ints axes =
      inputs.size() > 1
          ? normalize_axes(constant_ints(inputs, 1), x.rank())
          : source.integers("reduction_axes", index_range(source.flag("across_channels", false) ? 1 : 2, x.rank()));
  const bool is_inside =
      choice_index(source, "eps_mode", std::to_array<std::string_view>({"inside_sqrt", "outside_sqrt"})) == 0;
  const bool scales = source.flag("normalize_variance");
  if (scales && is_inside) return {b.emit(Mvn{axes, source.single("eps")}, {x})};
  const Value centred = b.sub(x, b.reduce(Reduce::Operation::mean, x, axes));
  if (!scales) return {centred};
  return {b.div(centred,
                b.add(b.sqrt(b.reduce(Reduce::Operation::mean, b.mul(centred, centred), axes)), source.number("eps")))};
}

Values normalize(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  const Ints axes = constant_ints(inputs, 1);
  if (axes.empty()) return {b.cast(b.logical_not(b.equal(x, 0)), x.element())};
  const Value squares = b.reduce(Reduce::Operation::sum, b.mul(x, x), axes);
  const bool adds = choice_index(source, "eps_mode", std::to_array<std::string_view>({"add", "max"})) == 0;
  return {b.div(x, b.sqrt(adds ? b.add(squares, source.number("eps")) : b.max(squares, source.number("eps"))))};
}

Values response_normalization(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  return {b.div(x, b.sqrt(b.add(b.reduce(Reduce::Operation::sum, b.mul(x, x), {1}), source.number("bias"))))};
}

/// How many of the bounds along their last axis lie below each value, or not above it.
Value count_below(Builder& b, Value bounds, Value values, bool counts_equal) {
  const Value column = b.unsqueeze(values, {-1});
  const Value row = b.unsqueeze(b.cast(bounds, values.element()), {-2});
  const Value is_below =
      b.eltwise(counts_equal ? Eltwise::Operation::less_equal : Eltwise::Operation::less, row, column);
  return b.reshape(b.reduce(Reduce::Operation::sum, b.cast(is_below, ElementType::i32), {-1}, false),
                   b.shape_of(values));
}

Values bucketize(Builder& b, const NetLayer& source, const Values& inputs) {
  const ElementType common = is_float(operand(inputs, 1).element()) ? inputs[1].element() : inputs[0].element();
  return as_declared(b, source,
                     {count_below(b, inputs[1], b.cast(inputs[0], common), !source.flag("with_right_bound", true))});
}

Values search_sorted(Builder& b, const NetLayer& source, const Values& inputs) {
  return as_declared(b, source,
                     {count_below(b, operand(inputs, 0), operand(inputs, 1), source.flag("right_mode", false))});
}

/// The last of the axes is the real one, and an inverse transform takes it last.
Values fourier(Builder& b, const NetLayer& source, const Values& inputs) {
  const bool is_inverse = source.type.starts_with('I');
  const bool is_real = source.type.ends_with("RDFT");
  if (!is_real && inputs.size() == 2) return {};
  Value x = source.type == "RDFT" ? b.unsqueeze(operand(inputs, 0), {-1}) : operand(inputs, 0);
  const Ints axes = constant_ints(inputs, 1);
  const Ints sizes = inputs.size() > 2 ? constant_ints(inputs, 2) : Ints(axes.size(), -1);
  require(sizes.size() == axes.size() && x.rank() > 1, "needs a size for each axis");
  for (std::size_t step = 0; step < axes.size(); ++step) {
    const std::size_t at = is_inverse ? step : axes.size() - 1 - step;
    const Value size = sizes[at] == -1 ? Value() : b.constant(Tensor::list({sizes[at]}).reshaped({}));
    const Value axis = b.scalar(ElementType::i64, static_cast<double>(normalize_axis(axes[at], x.rank() - 1)));
    x = apply_operator(
        b, "DFT", {x, size, axis},
        {{"inverse", std::int64_t{is_inverse}}, {"onesided", std::int64_t{is_real && at + 1 == axes.size()}}})[0];
  }
  return {source.type == "IRDFT" ? b.squeeze(x, {-1}) : x};
}

Values short_time_fourier(Builder& b, const NetLayer& source, const Values& inputs) {
  if (operand(inputs, 2).constant() != nullptr && operand(inputs, 3).constant() != nullptr) return {};
  const Value room = b.sub(b.reshape(integers(b, inputs, 2), Ints{1}), b.dim(inputs[1], 0));
  const Value window =
      apply_operator(b, "Pad", {inputs[1], b.concat({b.div(room, 2), b.sub(room, b.div(room, 2))})})[0];
  const bool has_batch = inputs[0].rank() > 1;
  Value y = apply_operator(
      b, "STFT", {b.unsqueeze(inputs[0], has_batch ? Ints{2} : Ints{0, 2}), integers(b, inputs, 3), window})[0];
  if (source.flag("transpose_frames")) y = b.swap_axes(y, 1, 2);
  return {has_batch ? y : b.squeeze(y, {0})};
}

}  // namespace

std::span<const ReadRow> arithmetic_readers() {
  static constexpr std::array kReaders{
      ReadRow{"BatchNormInference", batch_normalization},
      ReadRow{"Bucketize", bucketize},
      ReadRow{"Ceiling", keep_integers},
      ReadRow{"Clamp", clamp},
      ReadRow{"ConvertLike", convert_like},
      ReadRow{"ConvertPromoteTypes", promote_types},
      ReadRow{"DFT", fourier},
      ReadRow{"Einsum", einsum},
      ReadRow{"Floor", keep_integers},
      ReadRow{"GRN", response_normalization},
      ReadRow{"GroupNormalization", group_normalization},
      ReadRow{"HSigmoid", hard_sigmoid},
      ReadRow{"IDFT", fourier},
      ReadRow{"IRDFT", fourier},
      ReadRow{"Identity", identity},
      ReadRow{"IsFinite", is_finite},
      ReadRow{"IsInf", is_inf},
      ReadRow{"MVN", mvn},
      ReadRow{"NormalizeL2", normalize},
      ReadRow{"RDFT", fourier},
      ReadRow{"Round", round},
      ReadRow{"STFT", short_time_fourier},
      ReadRow{"SearchSorted", search_sorted},
      ReadRow{"SquaredDifference", squared_difference},
      ReadRow{"Swish", swish},
      ReadRow{"Xor", logical_xor},
  };
  return kReaders;
}

}  // namespace onnx2ir::foreign
