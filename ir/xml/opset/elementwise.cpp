#include "ir/layers/elementwise.hpp"

#include <algorithm>
#include <array>

#include "ir/xml/opset/families.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

using Operation = Eltwise::Operation;
using Function = Activation::Function;

template <class Kind>
struct Spelling {
  Kind kind;
  std::string_view type;
  int opset = 1;
};

constexpr auto kOperations = std::to_array<Spelling<Operation>>({
    {Operation::sum, "Add"},
    {Operation::sub, "Subtract"},
    {Operation::mul, "Multiply"},
    {Operation::div, "Divide"},
    {Operation::pow, "Power"},
    {Operation::max, "Maximum"},
    {Operation::min, "Minimum"},
    {Operation::mod, "Mod"},
    {Operation::floor_mod, "FloorMod"},
    {Operation::prelu, "PReLU"},
    {Operation::equal, "Equal"},
    {Operation::not_equal, "NotEqual"},
    {Operation::less, "Less"},
    {Operation::less_equal, "LessEqual"},
    {Operation::greater, "Greater"},
    {Operation::greater_equal, "GreaterEqual"},
    {Operation::logical_and, "LogicalAnd"},
    {Operation::logical_or, "LogicalOr"},
    {Operation::logical_xor, "LogicalXor"},
    {Operation::bitwise_and, "BitwiseAnd", 13},
    {Operation::bitwise_or, "BitwiseOr", 13},
    {Operation::bitwise_xor, "BitwiseXor", 13},
    {Operation::shift_left, "BitwiseLeftShift", 15},
    {Operation::shift_right, "BitwiseRightShift", 15},
});

constexpr auto kFunctions = std::to_array<Spelling<Function>>({
    {Function::abs, "Abs"},
    {Function::neg, "Negative"},
    {Function::sign, "Sign"},
    {Function::relu, "ReLU"},
    {Function::sigmoid, "Sigmoid"},
    {Function::tanh, "Tanh"},
    {Function::elu, "Elu"},
    {Function::selu, "Selu"},
    {Function::hard_sigmoid, "HardSigmoid"},
    {Function::hard_swish, "HSwish", 4},
    {Function::swish, "Swish", 4},
    {Function::mish, "Mish", 4},
    {Function::gelu, "Gelu", 7},
    {Function::gelu_tanh, "Gelu", 7},
    {Function::softplus, "SoftPlus", 4},
    {Function::softsign, "SoftSign", 9},
    {Function::exp, "Exp"},
    {Function::log, "Log"},
    {Function::sqrt, "Sqrt"},
    {Function::erf, "Erf"},
    {Function::floor, "Floor"},
    {Function::ceil, "Ceiling"},
    {Function::round, "Round", 5},
    {Function::sin, "Sin"},
    {Function::cos, "Cos"},
    {Function::tan, "Tan"},
    {Function::asin, "Asin"},
    {Function::acos, "Acos"},
    {Function::atan, "Atan"},
    {Function::sinh, "Sinh"},
    {Function::cosh, "Cosh"},
    {Function::asinh, "Asinh", 4},
    {Function::acosh, "Acosh", 4},
    {Function::atanh, "Atanh", 4},
    {Function::is_nan, "IsNaN", 10},
    {Function::is_inf, "IsInf", 10},
    {Function::logical_not, "LogicalNot"},
    {Function::bitwise_not, "BitwiseNot", 13},
});

template <class Kind, std::size_t N>
Form bare_form(const std::array<Spelling<Kind>, N>& spellings, Kind kind) {
  const auto& spelling = spellings.at(std::ranges::find(spellings, kind, &Spelling<Kind>::kind) - spellings.begin());
  return {std::string(spelling.type), spelling.opset};
}

template <class Kind, std::size_t N>
Kind kind_of(const std::array<Spelling<Kind>, N>& spellings, const NetLayer& source) {
  return std::ranges::find(spellings, source.type, &Spelling<Kind>::type)->kind;
}

void expect_numpy_broadcast(const NetLayer& source) {
  choice_index(source, "auto_broadcast", std::to_array<std::string_view>({"numpy", "none"}));
}

Form eltwise_form(const Eltwise& layer, const Values& /*inputs*/) {
  Form form = bare_form(kOperations, layer.operation);
  if (layer.operation != Operation::prelu) form.attributes.emplace_back("auto_broadcast", "numpy");
  if (layer.operation == Operation::div) form.attributes.emplace_back("m_pythondiv", false);
  return form;
}

Values read_eltwise(Builder& b, const NetLayer& source, const Values& inputs) {
  expect_numpy_broadcast(source);
  const Operation operation = kind_of(kOperations, source);
  Value x = operand(inputs, 0);
  Value y = operand(inputs, 1);
  if (operation == Operation::prelu && y.rank() == 1 && x.rank() > 2 && y.dim(0) != 1 && y.dim(0).may_equal(x.dim(1))) {
    y = b.along_axis(y, 1, x.rank());
  }
  if (operation == Operation::prelu && x.rank() == 0) y = b.reshape(y, Ints{});
  if (operation == Operation::div && is_integer(x.element()) && source.flag("m_pythondiv", true)) {
    x = b.sub(x, b.eltwise(Operation::floor_mod, x, y));
  }
  return {b.eltwise(operation, x, y)};
}

Form activation_form(const Activation& layer, const Values& inputs) {
  const Value x = inputs.front();
  const auto scalar = [x](float value) { return Tensor::scalar(x.element(), value); };
  Form form = bare_form(kFunctions, layer.function);
  switch (layer.function) {
    case Function::relu:
      if (layer.alpha != 0) form = {"PReLU", 1, {}, Form::Inputs{x, scalar(layer.alpha).reshaped({1})}};
      break;
    case Function::elu: form.attributes = {{"alpha", layer.alpha}}; break;
    case Function::selu:
    case Function::hard_sigmoid: form.inputs = Form::Inputs{x, scalar(layer.alpha), scalar(layer.beta)}; break;
    case Function::swish:
      if (layer.alpha != 1) form.inputs = Form::Inputs{x, scalar(layer.alpha)};
      break;
    case Function::gelu: form.attributes = {{"approximation_mode", "ERF"}}; break;
    case Function::gelu_tanh: form.attributes = {{"approximation_mode", "TANH"}}; break;
    case Function::round: form.attributes = {{"mode", "half_to_even"}}; break;
    case Function::is_inf: form.attributes = {{"detect_negative", true}, {"detect_positive", true}}; break;
    default: break;
  }
  return form;
}

Values read_activation(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto parameter = [&inputs](std::size_t index) {
    return static_cast<float>(constant_operand(inputs, index).double_at(0));
  };
  Activation layer{kind_of(kFunctions, source)};
  switch (layer.function) {
    case Function::elu: layer.alpha = source.single("alpha"); break;
    case Function::selu:
    case Function::hard_sigmoid: layer = {layer.function, parameter(1), parameter(2)}; break;
    case Function::swish: layer.alpha = inputs.size() > 1 ? parameter(1) : 1; break;
    case Function::gelu:
      if (choice_index(source, "approximation_mode", std::to_array<std::string_view>({"erf", "tanh"})) == 1) {
        layer.function = Function::gelu_tanh;
      }
      break;
    case Function::round: choice_index(source, "mode", std::to_array<std::string_view>({"half_to_even"})); break;
    case Function::is_inf:
      require(source.flag("detect_negative", true) && source.flag("detect_positive", true),
              "detecting one sign alone is not supported");
      break;
    default: break;
  }
  return {b.emit(layer, {operand(inputs, 0)})};
}

Form clamp_form(const Clamp& layer, const Values& /*inputs*/) {
  return {"Clamp", 1, {{"min", layer.low}, {"max", layer.high}}};
}

Values read_clamp(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(Clamp{source.number("min"), source.number("max")}, inputs)};
}

Form select_form(const Select& /*layer*/, const Values& /*inputs*/) {
  return {"Select", 1, {{"auto_broadcast", "numpy"}}};
}

Values read_select(Builder& b, const NetLayer& source, const Values& inputs) {
  expect_numpy_broadcast(source);
  return {b.emit(Select{}, inputs)};
}

Form cast_form(const Cast& layer, const Values& inputs) {
  Form form{"Convert", 1, {{"destination_type", to_string(layer.to)}}};
  const ElementType from = inputs.front().element();
  const bool widens_weights = inputs.front().constant() != nullptr && layer.to == ElementType::f32;
  if (widens_weights && (from == ElementType::f16 || from == ElementType::bf16)) form.hints = {"decompression"};
  return form;
}

Values read_cast(Builder& b, const NetLayer& source, const Values& inputs) {
  const std::optional<ElementType> to = parse_element_type(source.text("destination_type"));
  if (!to) fail("element type {} is not supported", quote(source.text("destination_type")));
  return {b.emit(Cast{*to}, inputs)};
}

}  // namespace

Family elementwise_family() {
  Family family{{form_row<Eltwise, eltwise_form>(), form_row<Activation, activation_form>(),
                 form_row<Clamp, clamp_form>(), form_row<Select, select_form>(), form_row<Cast, cast_form>()},
                {{"Clamp", read_clamp}, {"Select", read_select}, {"Convert", read_cast}}};
  for (const auto& spelling : kOperations) family.readers.push_back({spelling.type, read_eltwise});
  for (const auto& spelling : kFunctions) family.readers.push_back({spelling.type, read_activation});
  return family;
}

}  // namespace onnx2ir::xml
