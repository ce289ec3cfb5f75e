#include "converter/targets/classic/rewrites.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/deferred_tensor.hpp"
#include "converter/targets/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/control.hpp"
#include "ir/layers/fake_quantize.hpp"

namespace onnx2ir::classic {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;

/// No real loop comes near this; the steps are listed in the file.
constexpr std::int64_t kMostSteps = 1 << 20;

Value round_to_even(Builder& b, Value x) {
  const Value below = b.apply(Function::floor, x);
  const Value rest = b.sub(x, below);
  const Value is_odd = b.eltwise(Operation::not_equal, below, b.mul(b.apply(Function::floor, b.mul(below, 0.5)), 2));
  const Value goes_up = b.logical_or(b.less(0.5, rest), b.logical_and(b.equal(rest, 0.5), is_odd));
  return b.add(below, b.cast(goes_up, x.element()));
}

Value gelu(Builder& b, Value x, bool with_tanh) {
  const Value curve = with_tanh ? b.apply(Function::tanh, b.mul(b.add(x, b.mul(b.pow(x, 3), 0.044715)),
                                                                std::numbers::sqrt2 * std::numbers::inv_sqrtpi))
                                : b.apply(Function::erf, b.mul(x, std::numbers::sqrt2 / 2));
  return b.mul(b.mul(x, 0.5), b.add(curve, 1));
}

Values expand_on_integers(Builder& b, const Activation& op, Value x) {
  switch (op.function) {
    case Function::neg: return {b.sub(0, x)};
    case Function::abs: return {is_unsigned(x.element()) ? x : b.max(x, b.sub(0, x))};
    case Function::sign: return {b.min(is_unsigned(x.element()) ? x : b.max(x, -1), 1)};
    case Function::relu: return op.alpha == 0 ? Values{b.max(x, 0)} : Values();
    default: return {};
  }
}

bool is_rounded_within(Value x, int steps) {
  return steps > 0 && std::ranges::any_of(x.uses(), [steps](const Use& use) {
           const Layer& reader = *use.layer;
           if (reader.output_count() != 1) return false;
           const auto* activation = reader.as<Activation>();
           constexpr std::array kRoundings{Function::floor, Function::ceil, Function::round};
           if (activation != nullptr && std::ranges::count(kRoundings, activation->function) > 0) return true;
           if (!reader.is<Eltwise, Clamp, Cast, Activation>() && !reader.traits().only_reshapes) return false;
           return !is_float(reader.output().element()) || is_rounded_within(reader.output(), steps - 1);
         });
}

bool is_always_true(Value condition) { return condition.constant() != nullptr && condition.constant()->int_at(0) != 0; }

}  // namespace

bool is_rounded(Value quotient) { return is_rounded_within(quotient, 3); }

bool has_static_types(const Layer& layer) {
  const auto is_known = [](Value x) {
    return x.type().is_static() && x.element() != ElementType::undefined && x.shape().element_count() != 0;
  };
  return std::ranges::all_of(layer.inputs(), is_known) && std::ranges::all_of(layer.outputs(), is_known);
}

Values fold_whatever_is_constant(Builder& b, const Layer& layer) {
  if (layer.output_count() == 0 || layer.as<Input>() != nullptr) return {};
  Types types;
  Tensors known;
  for (const Value output : layer.outputs()) {
    const TensorType& type = types.emplace_back(output.type());
    if (output.constant() != nullptr) known.push_back(*output.constant());
    const bool is_empty =
        type.is_static() && type.element != ElementType::undefined && type.shape->element_count() == 0;
    if (output.constant() == nullptr && is_empty) known.push_back(Tensor::zeros(type.element, type.shape->to_ints()));
  }
  if (known.size() < types.size()) {
    if (layer.inputs().empty() || !std::ranges::all_of(layer.inputs(), &Value::constant)) return {};
    if (layer.as<FakeQuantize>() != nullptr) {
      Tensors inputs;
      for (const Value input : layer.inputs()) inputs.push_back(*input.constant());
      return {b.constant(deferred_tensor(layer.op(), std::move(inputs), 0, types.front()))};
    }
    known = evaluate_constants(layer.op(), layer.inputs(), types).value_or(Tensors());
  }
  Values constants;
  for (Tensor& tensor : known) constants.push_back(b.constant(std::move(tensor)));
  return constants;
}

Values invert_constant_operand(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Eltwise>();
  if (op == nullptr || layer.input(1).constant() == nullptr || !is_float(layer.input(1).element())) return {};
  if (op->operation == Operation::sub) return {b.add(layer.input(0), b.apply(Function::neg, layer.input(1)))};
  // The inverse of a half might overflow.
  if (op->operation != Operation::div || bit_width(layer.output().element()) < 32 || is_rounded(layer.output()))
    return {};
  return {b.mul(layer.input(0), b.div(1, layer.input(1)))};
}

Values expand_activation(Builder& b, const Layer& layer) {
  const auto* op = layer.as<Activation>();
  if (op == nullptr) return {};
  const Value x = layer.input(0);
  if (is_integer(x.element())) return expand_on_integers(b, *op, x);
  switch (op->function) {
    case Function::hard_swish: return {b.mul(x, b.emit(Activation{Function::hard_sigmoid, 1.0F / 6, 0.5F}, {x}))};
    case Function::swish: return {b.mul(x, b.apply(Function::sigmoid, op->alpha == 1 ? x : b.mul(x, op->alpha)))};
    case Function::mish: return {b.mul(x, b.apply(Function::tanh, b.apply(Function::softplus, x)))};
    case Function::gelu: return {gelu(b, x, false)};
    case Function::gelu_tanh: return {gelu(b, x, true)};
    case Function::round: return {round_to_even(b, x)};
    case Function::is_nan: return {b.eltwise(Operation::not_equal, x, x)};
    case Function::is_inf: return {b.equal(b.apply(Function::abs, x), std::numeric_limits<double>::infinity())};
    default: return {};
  }
}

Values expand_variable_scale_shift(Builder& b, const Layer& layer) {
  if (layer.as<ScaleShift>() == nullptr || !has_static_types(layer)) return {};
  if (layer.input(1).constant() != nullptr && layer.input(2).constant() != nullptr) return {};
  const Value x = layer.input(0);
  const Value scaled = b.mul(x, b.along_axis(layer.input(1), 1, x.rank()));
  return {b.add(scaled, b.along_axis(layer.input(2), 1, x.rank()))};
}

Values counted_loop_as_tensor_iterator(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr || layer.input(0).constant() == nullptr || !has_static_types(layer)) return {};
  Graph& body = *loop->body;
  const std::int64_t steps = layer.input(0).constant()->int_at(0);
  if (steps < 1 || steps > kMostSteps || !is_always_true(layer.input(1)) ||
      !is_always_true(body.outputs()[0]->input(0)))
    return {};

  // The step number becomes the last input, a slice of the list of all steps.
  Builder inner = b.nested(body);
  inner.set_name(layer.name());
  const Value slice = body.add_input("step", {ElementType::i32, Shape{1}});
  inner.insert_before(std::next(Graph::position_of(slice.producer())));
  Graph::replace_uses(body.inputs().front()->output(), inner.cast(inner.reshape(slice, Ints{}), ElementType::i64));
  body.remove_input(0);
  Values operands(layer.inputs().begin() + 2, layer.inputs().end());
  TensorIterator iterator{loop->body, std::vector<TensorIterator::InputPort>(operands.size())};
  operands.push_back(b.cast(b.iota(b.list({steps})), ElementType::i32));
  iterator.inputs.push_back({TensorIterator::Slicing{}});

  for (std::size_t index = 1; index < body.outputs().size(); ++index) {
    if (index <= loop->state_count) {
      iterator.inputs[index - 1].back_edge = index;
      iterator.outputs.push_back({index});
    } else {
      Layer& scan = *body.outputs()[index];
      inner.insert_before(Graph::position_of(scan));
      Graph::set_input(scan, 0, inner.unsqueeze(scan.input(0), {0}));
      iterator.outputs.push_back({index, TensorIterator::Slicing{}});
    }
  }
  return b.emit_all(std::move(iterator), std::move(operands));
}

Values static_sequence_as_tensor_iterator(Builder& b, const Layer& layer) {
  return has_static_types(layer) ? sequence_as_tensor_iterator(b, layer) : Values();
}

}  // namespace onnx2ir::classic
