#include <algorithm>
#include <array>

#include "converter/targets/classic/rewrites.hpp"
#include "converter/targets/classic/translation.hpp"
#include "ir/layers/fake_quantize.hpp"

namespace onnx2ir::classic {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;

template <class Key>
struct Spelling {
  Key key;
  std::string_view name;
};

constexpr auto kOperations = std::to_array<Spelling<Operation>>({
    {Operation::sum, "sum"},
    {Operation::sub, "sub"},
    {Operation::mul, "mul"},
    {Operation::div, "div"},
    {Operation::pow, "pow"},
    {Operation::max, "max"},
    {Operation::min, "min"},
    {Operation::equal, "equal"},
    {Operation::not_equal, "not_equal"},
    {Operation::less, "less"},
    {Operation::less_equal, "less_equal"},
    {Operation::greater, "greater"},
    {Operation::greater_equal, "greater_equal"},
    {Operation::logical_and, "logical_and"},
    {Operation::logical_or, "logical_or"},
    {Operation::logical_xor, "logical_xor"},
});

/// The functions that are layers without attributes.
constexpr auto kFunctions = std::to_array<Spelling<Function>>({
    {Function::abs, "Abs"},
    {Function::sign, "Sign"},
    {Function::softsign, "Softsign"},
    {Function::log, "Log"},
    {Function::erf, "Erf"},
    {Function::floor, "Floor"},
    {Function::ceil, "Ceil"},
    {Function::sin, "Sin"},
    {Function::cos, "Cos"},
    {Function::tan, "Tan"},
    {Function::asin, "Asin"},
    {Function::acos, "Acos"},
    {Function::atan, "Atan"},
    {Function::sinh, "Sinh"},
    {Function::cosh, "Cosh"},
    {Function::asinh, "Asinh"},
    {Function::acosh, "Acosh"},
    {Function::atanh, "Atanh"},
});

template <class Key, std::size_t N>
std::string_view spelled(const std::array<Spelling<Key>, N>& table, Key key) {
  const auto row = std::ranges::find(table, key, &Spelling<Key>::key);
  if (row == table.end()) refuse("IR v7 has no layer that computes this function exactly");
  return row->name;
}

std::optional<float> single_value(Value x) {
  if (x.constant() == nullptr || x.constant()->size() != 1) return std::nullopt;
  return static_cast<float>(x.constant()->double_at(0));
}

/// Layers with a value for each channel take ranks 2, 4 and 5.
Value per_channel(Translation& t, std::string type, Attributes attributes, Value x, ClassicBuilder::Blobs blobs) {
  const Ints shape = sizes_of(x);
  Ints working = shape;
  if (shape.size() == 3 || shape.size() > kMostAxes)
    working = {shape[0], shape[1], element_count(std::span(shape).subspan(2)), 1};
  return t.reshape(t.add(std::move(type), std::move(attributes), {t.reshape(x, working)}, working, std::move(blobs)),
                   shape);
}

Value prelu(Translation& t, const Layer& layer) {
  const Value x = t.floats(layer.input(0));
  const Value slope = t.floats(layer.input(1));
  const Dim count = slope.shape().element_count();
  const bool keeps_shape = x.rank() >= 2 && x.shape() == layer.output().shape();
  const bool suits = keeps_shape && (count == 1 || (slope.rank() + 1 >= x.rank() && count == x.dim(1) &&
                                                    slope.dim(1 - static_cast<std::int64_t>(x.rank())) == count));
  if (slope.constant() != nullptr && suits) {
    return per_channel(t, "PReLU", {{"channel_shared", count == 1 ? 1 : 0}}, x, {{"weights", *slope.constant()}});
  }
  const Value above = t.unary("ReLU", {}, x);
  return t.eltwise("sum", above, t.eltwise("mul", t.eltwise("min", x, 0), slope));
}

Value float_arithmetic(Translation& t, const Layer& layer, Operation operation) {
  if (operation == Operation::prelu) return prelu(t, layer);
  const Value a = t.held(layer.input(0));
  const Value b = t.floats(layer.input(1));
  const Ints shape = sizes_of(layer.output());
  if (operation == Operation::sub) return t.eltwise("sum", a, t.power(b, 1, -1));
  if (operation == Operation::div && b.constant() == nullptr && !is_rounded(layer.output())) {
    const Value inverse = t.power(b, -1);
    return single_value(a) == 1.0F ? t.reshape(inverse, shape) : t.eltwise("mul", a, inverse);
  }
  if (operation == Operation::pow && single_value(b)) return t.reshape(t.power(a, *single_value(b)), shape);
  return t.eltwise(spelled(kOperations, operation), a, b);
}

Value negated(Translation& t, Value x) { return t.eltwise("mul", x, -1); }

/// Brings an i32 into the range of an integer of at most 16 bits.
Value wrapped(Translation& t, Value x, ElementType to) {
  const auto [low, high] = IntegerRange::of(to);
  const double period = high - low + 1;
  const Value rest = t.eltwise("sub", x, t.eltwise("mul", t.eltwise("div", x, period), period));
  const Value excess = t.eltwise("sub", t.eltwise("greater", rest, high), t.eltwise("less", rest, low));
  return t.eltwise("sub", rest, t.eltwise("mul", excess, period));
}

bool can_wrap(ElementType element) { return bit_width(element) <= 16; }

/// The old floor_mod does not floor.
Value remainder(Translation& t, Value a, Value b, bool takes_sign_of_b) {
  const Value rest = t.eltwise("sub", a, t.eltwise("mul", t.eltwise("div", a, b), b));
  if (!takes_sign_of_b) return rest;
  const Value rest_is_negative = t.eltwise("less", rest, 0);
  const Value signs_differ = t.eltwise("not_equal", rest_is_negative, t.eltwise("less", b, 0));
  const Value is_off = t.eltwise("mul", signs_differ, t.eltwise("not_equal", rest, 0));
  return t.eltwise("sub", rest, t.eltwise("mul", is_off, negated(t, b)));
}

/// In I32, which wraps round as i32 does. A wider type has to stay clear of both its own limits and those.
Value integer_arithmetic(Translation& t, const Layer& layer, Operation operation) {
  const ElementType element = layer.output().element();
  const bool is_remainder = operation == Operation::mod || operation == Operation::floor_mod;
  const std::string_view name = is_remainder ? "" : spelled(kOperations, operation);
  if (operation == Operation::pow) refuse("IR v7 has no exact power of integers");
  const IntegerRange result = t.exact_range(layer);
  const bool may_differ =
      element != ElementType::i32 && !(result.fits_i32() && result.lies_in(IntegerRange::of(element)));
  if (may_differ && !can_wrap(element)) {
    throw Error(fmt::format("IR v7 computes integers in I32, where this {} result could differ", element),
                "cast the operands to int32 in the model, or convert to IR v11");
  }
  const Value a = t.integers(layer.input(0));
  const Value b = t.integers(layer.input(1));
  if (is_remainder) return remainder(t, a, b, operation == Operation::floor_mod);
  // The CPU's sum goes through floats; its difference does not.
  const bool is_small = result.fits_f32() && t.range(layer.input(0)).fits_f32() && t.range(layer.input(1)).fits_f32();
  const Value y = operation == Operation::sum && !is_small ? t.eltwise("sub", a, negated(t, b)) : t.eltwise(name, a, b);
  return may_differ ? wrapped(t, y, element) : y;
}

Values eltwise(Translation& t, const Layer& layer, const Eltwise& op) {
  if (op.is_comparison() || op.is_logical() || op.operation == Operation::max || op.operation == Operation::min) {
    const Values operands = t.alike(layer.inputs());
    return {t.eltwise(spelled(kOperations, op.operation), operands[0], operands[1])};
  }
  return {(is_float(layer.output().element()) ? float_arithmetic : integer_arithmetic)(t, layer, op.operation)};
}

Value named_activation(Translation& t, std::string_view type, Value x) {
  return t.unary("Activation", {{"type", type}}, x);
}

Value elu(Translation& t, Value x, float alpha) {
  return t.unary("Activation", {{"type", "elu"}, {"alpha", alpha}}, x);
}

Value clamped(Translation& t, Value x, float low, float high) {
  return t.unary("Clamp", {{"min", low}, {"max", high}}, x);
}

/// The old layer overflows from 89 on, so it is given -|x| alone.
Value softplus(Translation& t, Value x) {
  const Value above = t.unary("ReLU", {}, x);
  return t.eltwise("sum", above, t.unary("Softplus", {}, t.power(t.unary("Abs", {}, x), 1, -1)));
}

Values activation(Translation& t, const Layer& layer, const Activation& op) {
  const Value x = t.floats(layer.input(0));
  // Selu and HardSigmoid take an attribute of 0 for their default.
  const bool has_zero = op.alpha == 0 || op.beta == 0;
  switch (op.function) {
    case Function::neg: return {t.power(x, 1, -1)};
    case Function::sqrt: return {t.power(x, 0.5F)};
    case Function::logical_not: return {t.power(x, 1, -1, 1)};
    case Function::relu:
      return {t.unary("ReLU", op.alpha == 0 ? Attributes() : Attributes{{"negative_slope", op.alpha}}, x)};
    case Function::sigmoid: return {named_activation(t, "sigmoid", x)};
    case Function::tanh: return {named_activation(t, "tanh", x)};
    case Function::exp: return {named_activation(t, "exp", x)};
    case Function::elu: return {elu(t, x, op.alpha)};
    case Function::softplus: return {softplus(t, x)};
    case Function::selu:
      if (has_zero) return {t.power(elu(t, x, op.alpha), 1, op.beta)};
      return {t.unary("Selu", {{"alpha", op.alpha}, {"gamma", op.beta}}, x)};
    case Function::hard_sigmoid:
      if (has_zero) return {clamped(t, t.power(x, 1, op.alpha, op.beta), 0, 1)};
      return {t.unary("HardSigmoid", {{"alpha", op.alpha}, {"beta", op.beta}}, x)};
    default: return {t.unary(std::string(spelled(kFunctions, op.function)), {}, x)};
  }
}

Values clamp(Translation& t, const Layer& layer, const Clamp& op) {
  const auto single = [](double bound) {
    return static_cast<float>(Tensor::scalar(ElementType::f32, bound).double_at(0));
  };
  return {clamped(t, t.floats(layer.input(0)), single(std::min(op.low, op.high)), single(op.high))};
}

Values scale_shift(Translation& t, const Layer& layer, const ScaleShift& /*op*/) {
  return {per_channel(
      t, "ScaleShift", {}, t.floats(layer.input(0)),
      {{"weights", t.weights(layer.input(1), "the scale")}, {"biases", t.weights(layer.input(2), "the shift")}})};
}

/// Select takes floats of one shape, up to rank 4, and from 2020 on only an integer condition.
Values select(Translation& t, const Layer& layer, const Select& /*op*/) {
  const Value condition = t.integers(layer.input(0));
  const Values choices = t.alike({layer.input(1), layer.input(2)});
  if (choices[0].element() == ElementType::i32) {
    return {t.eltwise("sub", choices[1], t.eltwise("mul", condition, t.eltwise("sub", choices[1], choices[0])))};
  }
  const Ints shape = sizes_of(layer.output());
  const Ints working = shape.empty() || shape.size() > 4 ? Ints{1, element_count(shape)} : shape;
  Values operands{condition, choices[0], choices[1]};
  for (Value& operand : operands) operand = t.reshape(t.broadcast(operand, shape), working);
  return {t.reshape(t.add_all({"Select", {}, {}, {operands[1].type()}}, operands).front(), shape)};
}

/// Half precision is computed in FP32, as the CPU does anyway; but rounding that is an end in itself has no layer.
Value cast_to_float(Translation& t, const Layer& layer, ElementType to) {
  const Value x = layer.input(0);
  const auto is_cast = [](const Use& use) { return use.layer->as<Cast>() != nullptr; };
  const bool rounds = bit_width(to) < 32 && !converts_exactly(x.element(), to);
  if (rounds && (bit_width(to) < 16 || std::ranges::any_of(layer.output().uses(), is_cast))) {
    refuse(fmt::format("IR v7 cannot round to {}", to));
  }
  return t.convert(t.held(x), ElementType::f32);
}

Values cast(Translation& t, const Layer& layer, const Cast& op) {
  const Value source = layer.input(0);
  if (is_float(op.to)) return {cast_to_float(t, layer, op.to)};
  const Value x = t.held(source);
  if (op.to == ElementType::boolean) return {t.eltwise("not_equal", x, 0)};
  if (is_float(source.element())) {
    const Value sign = t.unary("Sign", {}, x);
    const Value whole = t.eltwise("mul", sign, t.unary("Floor", {}, t.unary("Abs", {}, x)));
    // A float holds whatever a float is cut down to, which I32 does not.
    return {op.to == ElementType::i32 ? t.convert(whole, op.to) : whole};
  }
  if (!t.range(source).lies_in(IntegerRange::of(op.to))) {
    if (!can_wrap(op.to)) refuse(fmt::format("IR v7 cannot wrap {} round to {}", source.element(), op.to));
    return {wrapped(t, t.integers(source), op.to)};
  }
  return {held_type(op.to) == ElementType::i32 && t.range(source).fits_i32() ? t.integers(source) : x};
}

Values fake_quantize(Translation& t, const Layer& layer, const FakeQuantize& op) {
  Values operands{t.floats(layer.input(0))};
  const Ints shape = sizes_of(operands.front());
  for (std::size_t index = 1; index < layer.inputs().size(); ++index) {
    const Tensor bound = t.weights(layer.input(index), "the bounds");
    const auto count = static_cast<std::int64_t>(bound.size());
    const bool suits =
        shape.size() == 4 && (count == 1 || (bound.rank() >= 3 && bound.shape()[bound.rank() - 3] == count));
    if (!suits) refuse("IR v7 quantises only tensors of rank 4, as a whole or by channel");
    operands.push_back(t.constants().constant(bound.reshaped({1, count, 1, 1})));
  }
  return {t.add("FakeQuantize", {{"levels", op.levels}}, std::move(operands), shape)};
}

}  // namespace

std::span<const Lowering> elementwise_lowerings() {
  static constexpr std::array kLowerings{
      lowering<Activation, activation>(),
      lowering<Cast, cast>(),
      lowering<Clamp, clamp>(),
      lowering<Eltwise, eltwise>(),
      lowering<FakeQuantize, fake_quantize>(),
      lowering<ScaleShift, scale_shift>(),
      lowering<Select, select>(),
  };
  return kLowerings;
}

}  // namespace onnx2ir::classic
