// Operators that combine tensors element by element.

#include <array>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using enum Eltwise::Operation;

template <Eltwise::Operation Operation>
Values binary(Builder& b, const OnnxNode& node) {
  const auto [x, y] = node.inputs<2>();
  return {b.eltwise(Operation, x, y)};
}

/// Before opset 7 the second operand's axes line up with the first's from `axis` on, not from the end.
template <Eltwise::Operation Operation>
Values binary_with_axis(Builder& b, const OnnxNode& node) {
  auto [x, y] = node.inputs<2>();
  const bool broadcasts = node.flag("broadcast");
  if (node.find<std::int64_t>("axis") != nullptr && broadcasts && y.shape().element_count() != 1) {
    const std::size_t end = node.axis(0, x.rank()) + y.rank();
    require(end <= x.rank(), "shape {} cannot be broadcast to {} from that axis", y.shape(), x.shape());
    y = b.unsqueeze(y, index_range(y.rank(), y.rank() + x.rank() - end));
  }
  return {b.eltwise(Operation, x, y)};
}

template <Eltwise::Operation Operation>
Values variadic(Builder& b, const OnnxNode& node) {
  Value result = node.input(0);
  for (std::size_t index = 1; index < node.input_count(); ++index) {
    result = b.eltwise(Operation, result, node.input(index));
  }
  return {result};
}

Values mean(Builder& b, const OnnxNode& node) { return {b.div(variadic<sum>(b, node).front(), node.input_count())}; }

/// The exponent may have another type than the base, whose type the result takes.
Values power(Builder& b, const OnnxNode& node) {
  const auto [base, exponent] = node.inputs<2>();
  const bool needs_fraction = is_integer(base.element()) && is_float(exponent.element());
  const ElementType working = needs_fraction ? ElementType::f64 : base.element();
  const Value widened = b.cast(base, working);
  return {b.cast(b.pow(widened, b.cast(exponent, working)), base.element())};
}

Values modulo(Builder& b, const OnnxNode& node) {
  return node.flag("fmod") ? binary<mod>(b, node) : binary<floor_mod>(b, node);
}

Values bit_shift(Builder& b, const OnnxNode& node) {
  const auto [x, count] = node.inputs<2>();
  node.required<std::string>("direction");
  const auto operation = node.choice<Eltwise::Operation>("direction", {{"LEFT", shift_left}, {"RIGHT", shift_right}});
  const auto width = static_cast<double>(bit_width(x.element()));
  const Tensor* known = count.constant();
  const bool is_in_range = known != nullptr && known->extremes().first >= 0 && known->extremes().second < width;
  if (node.opset() < 28 || is_in_range) return {b.eltwise(operation, x, count)};
  // From opset 28 on, a count that is negative or too large shifts every bit out.
  const Value fits = b.equal(b.min(b.max(count, 0), width - 1), count);
  const bool keeps_sign = operation == shift_right && !is_unsigned(x.element());
  const Value shifted = b.eltwise(operation, x, b.select(fits, count, 0));
  return {b.select(fits, shifted, keeps_sign ? b.max(b.min(x, 0), -1) : b.scalar(x.element(), 0))};
}

/// Before opset 7 a list of slopes runs along the channels.
Values prelu_by_channel(Builder& b, const OnnxNode& node) {
  const auto [x, slope] = node.inputs<2>();
  return {b.eltwise(prelu, x, slope.rank() == 1 && x.rank() > 2 ? b.along_axis(slope, 1, x.rank()) : slope)};
}

Values where(Builder& b, const OnnxNode& node) {
  const auto [condition, then, otherwise] = node.inputs<3>();
  return {b.select(condition, then, otherwise)};
}

}  // namespace

std::span<const Row> arithmetic_rows() {
  static constexpr std::array kRows{
      Row{"Add", {1, 6}, binary_with_axis<sum>, "Eltwise"},
      Row{"Add", {7}, binary<sum>, "Eltwise"},
      Row{"Sub", {1, 6}, binary_with_axis<sub>, "Eltwise", "Power, Eltwise"},
      Row{"Sub", {7}, binary<sub>, "Eltwise", "Power, Eltwise"},
      Row{"Mul", {1, 6}, binary_with_axis<mul>, "Eltwise"},
      Row{"Mul", {7}, binary<mul>, "Eltwise"},
      Row{"Div", {1, 6}, binary_with_axis<div>, "Eltwise", "Power, Eltwise"},
      Row{"Div", {7}, binary<div>, "Eltwise", "Power, Eltwise"},
      Row{"Pow", {1, 6}, binary_with_axis<pow>, "Eltwise", "Power"},
      Row{"Pow", {7}, power, "Eltwise", "Power"},
      Row{"Mod", {10}, modulo, "Eltwise"},
      Row{"Sum", {1}, variadic<sum>, "Eltwise"},
      Row{"Mean", {1}, mean, "Eltwise"},
      Row{"Max", {1}, variadic<max>, "Eltwise"},
      Row{"Min", {1}, variadic<min>, "Eltwise"},
      Row{"PRelu", {1, 6}, prelu_by_channel, "Eltwise", "PReLU"},
      Row{"PRelu", {7}, binary<prelu>, "Eltwise", "PReLU"},
      Row{"Equal", {1, 6}, binary_with_axis<equal>, "Eltwise"},
      Row{"Equal", {7}, binary<equal>, "Eltwise"},
      Row{"Less", {1, 6}, binary_with_axis<less>, "Eltwise"},
      Row{"Less", {7}, binary<less>, "Eltwise"},
      Row{"Greater", {1, 6}, binary_with_axis<greater>, "Eltwise"},
      Row{"Greater", {7}, binary<greater>, "Eltwise"},
      Row{"LessOrEqual", {12}, binary<less_equal>, "Eltwise"},
      Row{"GreaterOrEqual", {12}, binary<greater_equal>, "Eltwise"},
      Row{"And", {1, 6}, binary_with_axis<logical_and>, "Eltwise"},
      Row{"And", {7}, binary<logical_and>, "Eltwise"},
      Row{"Or", {1, 6}, binary_with_axis<logical_or>, "Eltwise"},
      Row{"Or", {7}, binary<logical_or>, "Eltwise"},
      Row{"Xor", {1, 6}, binary_with_axis<logical_xor>, "Eltwise"},
      Row{"Xor", {7}, binary<logical_xor>, "Eltwise"},
      Row{"BitwiseAnd", {18}, binary<bitwise_and>, "Eltwise"},
      Row{"BitwiseOr", {18}, binary<bitwise_or>, "Eltwise"},
      Row{"BitwiseXor", {18}, binary<bitwise_xor>, "Eltwise"},
      Row{"BitShift", {11}, bit_shift, "Eltwise"},
      Row{"Where", {9}, where, "Select"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
