#include <algorithm>
#include <array>

#include "ir/layers/fake_quantize.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;

template <Function F>
Values unary(Builder& b, const LayerReader& layer) {
  return {b.apply(F, layer.floats())};
}

Values relu(Builder& b, const LayerReader& layer) {
  return {b.emit(Activation{Function::relu, layer->single("negative_slope", 0)}, {layer.floats()})};
}

Values relu6(Builder& b, const LayerReader& layer) {
  return {b.emit(Clamp{0, layer->single("n", 6)}, {layer.floats()})};
}

Values clamp(Builder& b, const LayerReader& layer) {
  return {b.emit(Clamp{layer->single("min"), layer->single("max")}, {layer.floats()})};
}

Values elu(Builder& b, const LayerReader& layer) {
  return {b.emit(Activation{Function::elu, layer->single("alpha", 1)}, {layer.floats()})};
}

/// The old kernel takes a zero for the default too.
float nonzero(const LayerReader& layer, std::string_view key, float otherwise) {
  return layer->single(key, 0) != 0 ? layer->single(key) : otherwise;
}

Values selu(Builder& b, const LayerReader& layer) {
  const Activation op{Function::selu, nonzero(layer, "alpha", 1.67326F), nonzero(layer, "gamma", 1.0507F)};
  return {b.emit(op, {layer.floats()})};
}

Values hard_sigmoid(Builder& b, const LayerReader& layer) {
  const Activation op{Function::hard_sigmoid, nonzero(layer, "alpha", 0.2F), nonzero(layer, "beta", 0.5F)};
  return {b.emit(op, {layer.floats()})};
}

Values swish(Builder& b, const LayerReader& layer) {
  return {b.emit(Activation{Function::swish, layer->single("alpha", 1)}, {layer.floats()})};
}

Values reciprocal(Builder& b, const LayerReader& layer) { return {b.div(1, layer.floats())}; }

Value truth(Builder& b, Value x) { return b.cast(x, ElementType::boolean); }

Values logical_not(Builder& b, const LayerReader& layer) { return {b.logical_not(truth(b, layer.raw(0)))}; }

Values prelu(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const bool shared = layer->flag("channel_shared", false) || layer->blob("weights").list().size() == 1;
  const Value slope =
      shared ? b.constant(layer->blob("weights").list().window(0, {})) : layer.blob("weights", {x.dim(1).value()});
  return {b.eltwise(Operation::prelu, x, shared ? b.cast(slope, ElementType::f32) : b.along_axis(slope, 1, x.rank()))};
}

/// The attribute is the real type.
Values activation(Builder& b, const LayerReader& layer) {
  const Reading* reading = find_reading(layer->text("type"));
  require(reading != nullptr && reading->read != activation, "activation {} is not supported",
          quote(layer->text("type")));
  return reading->read(b, layer);
}

Values power(Builder& b, const LayerReader& layer) {
  Value y = layer.floats();
  if (const float scale = layer->single("scale", 1); scale != 1) y = b.mul(y, scale);
  if (const float shift = layer->single("shift", 0); shift != 0) y = b.add(y, shift);
  const float exponent = layer->single("power", 1);
  if (exponent == 0.5F) return {b.sqrt(y)};
  return {exponent == 1 ? y : b.pow(y, exponent)};
}

Values scale_shift(Builder& b, const LayerReader& layer) {
  const Value x = layer.floats();
  const std::int64_t channels = x.dim(1).value();
  const auto operand = [&](std::string_view name, double otherwise) {
    if (layer->find_blob(name) != nullptr) return layer.channel_blob(name, channels);
    return b.filled(ElementType::f32, otherwise, b.list({channels}));
  };
  require(layer.input_count() == 1 && !layer->blobs.empty(), "needs one input, and its weights as blobs");
  return {b.emit(ScaleShift{}, {x, operand("weights", 1), operand("biases", 0)})};
}

struct NamedOperation {
  std::string_view name;
  Operation operation;
};

constexpr auto kOperations = std::to_array<NamedOperation>({
    {"sum", Operation::sum},
    {"mean", Operation::sum},
    {"sub", Operation::sub},
    {"squared_diff", Operation::sub},
    {"mul", Operation::mul},
    {"prod", Operation::mul},
    {"div", Operation::div},
    {"pow", Operation::pow},
    {"max", Operation::max},
    {"min", Operation::min},
    {"floor_mod", Operation::floor_mod},
    {"equal", Operation::equal},
    {"not_equal", Operation::not_equal},
    {"less", Operation::less},
    {"less_equal", Operation::less_equal},
    {"greater", Operation::greater},
    {"greater_equal", Operation::greater_equal},
    {"logical_and", Operation::logical_and},
    {"logical_or", Operation::logical_or},
    {"logical_xor", Operation::logical_xor},
});

/// A comparison's result says nothing about the precision of what it compares.
Value eltwise_operand(Builder& b, const LayerReader& layer, const Eltwise& op, std::size_t index) {
  if (op.is_logical()) return truth(b, layer.raw(index));
  if (!op.is_comparison()) return layer.data(index);
  const bool integers = is_integer(layer.raw(0).element()) && is_integer(layer.raw(1).element());
  return b.cast(layer.raw(index), integers ? ElementType::i32 : ElementType::f32);
}

Values eltwise(Builder& b, const LayerReader& layer) {
  const std::string name = lower_case(layer->text("operation", "sum"));
  if (name == "logical_not") return logical_not(b, layer);
  const auto row = std::ranges::find(kOperations, name, &NamedOperation::name);
  require(row != kOperations.end(), "operation {} is not supported", quote(name));
  const Eltwise op{row->operation};
  const std::size_t count = layer.input_count();
  const std::vector<float> factors = layer->numbers("coeff", std::vector<float>(count, 1));
  require(count >= 2, "needs at least 2 inputs, but has {}", count);
  require(!layer->has("coeff") || (name == "sum" && factors.size() == count),
          "coeff needs a sum, and a value for each input");
  Value y;
  for (std::size_t index = 0; index < count; ++index) {
    Value x = eltwise_operand(b, layer, op, index);
    if (factors[index] != 1) x = b.mul(x, factors[index]);
    y = y ? b.emit(op, {y, x}) : x;
  }
  if (name == "squared_diff") return {b.mul(y, y)};
  return {name == "mean" ? b.div(y, count) : y};
}

Values select(Builder& b, const LayerReader& layer) {
  const Value condition = truth(b, layer.raw(0));
  const Value then = layer.data(1);
  return {b.select(condition, then, layer.data(2))};
}

/// The output port says to what.
Values convert(Builder& b, const LayerReader& layer) { return {b.cast(layer.raw(0), layer->output().type.element)}; }

Values fake_quantize(Builder& b, const LayerReader& layer) {
  Values operands{layer.floats()};
  const Value x = operands.front();
  for (std::size_t index = 1; index < layer.input_count(); ++index) {
    // A plain list of bounds runs along the channels.
    const Value bound = layer.floats(index);
    const bool per_channel = bound.rank() == 1 && x.rank() > 2 && bound.dim(0) == x.dim(1);
    operands.push_back(per_channel ? b.along_axis(bound, 1, x.rank()) : bound);
  }
  return {b.emit(FakeQuantize{layer->integer("levels")}, std::move(operands))};
}

}  // namespace

std::span<const Reading> elementwise_readings() {
  static constexpr std::array kReadings{
      Reading{"abs", unary<Function::abs>},
      Reading{"acos", unary<Function::acos>},
      Reading{"acosh", unary<Function::acosh>},
      Reading{"activation", activation},
      Reading{"asin", unary<Function::asin>},
      Reading{"asinh", unary<Function::asinh>},
      Reading{"atan", unary<Function::atan>},
      Reading{"atanh", unary<Function::atanh>},
      Reading{"ceil", unary<Function::ceil>},
      Reading{"ceiling", unary<Function::ceil>},
      Reading{"clamp", clamp},
      Reading{"convert", convert},
      Reading{"cos", unary<Function::cos>},
      Reading{"cosh", unary<Function::cosh>},
      Reading{"eltwise", eltwise},
      Reading{"elu", elu},
      Reading{"erf", unary<Function::erf>},
      Reading{"exp", unary<Function::exp>},
      Reading{"fakequantize", fake_quantize},
      Reading{"floor", unary<Function::floor>},
      Reading{"gelu", unary<Function::gelu>},
      Reading{"hardsigmoid", hard_sigmoid},
      Reading{"log", unary<Function::log>},
      Reading{"logistic", unary<Function::sigmoid>},
      Reading{"neg", unary<Function::neg>},
      Reading{"not", logical_not},
      Reading{"power", power},
      Reading{"prelu", prelu},
      Reading{"quantize", fake_quantize},
      Reading{"reciprocal", reciprocal},
      Reading{"relu", relu},
      Reading{"relu6", relu6},
      Reading{"scaleshift", scale_shift},
      Reading{"select", select},
      Reading{"selu", selu},
      Reading{"sigmoid", unary<Function::sigmoid>},
      Reading{"sign", unary<Function::sign>},
      Reading{"sin", unary<Function::sin>},
      Reading{"sinh", unary<Function::sinh>},
      Reading{"softplus", unary<Function::softplus>},
      Reading{"softsign", unary<Function::softsign>},
      Reading{"sqrt", unary<Function::sqrt>},
      Reading{"swish", swish},
      Reading{"tan", unary<Function::tan>},
      Reading{"tanh", unary<Function::tanh>},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
