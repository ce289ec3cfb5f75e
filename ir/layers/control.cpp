#include "ir/layers/control.hpp"

#include <algorithm>

namespace onnx2ir {
namespace {

const TensorType& input_type(const Graph& body, std::size_t index) {
  require(index < body.inputs().size(), "the body lacks input {}", index);
  return body.inputs()[index]->output().type();
}

const TensorType& output_type(const Graph& body, std::size_t index) {
  require(index < body.outputs().size(), "the body lacks output {}", index);
  return body.outputs()[index]->input(0).type();
}

/// A value has no type if it comes from a node that could not be converted. That is reported, and nothing more need be.
bool is_untyped(const TensorType& type) { return type.element == ElementType::undefined; }

TensorType either_typed(const TensorType& a, const TensorType& b) {
  if (is_untyped(a)) return b;
  return is_untyped(b) ? a : either(a, b);
}

void expect_fit(const TensorType& given, const TensorType& expected, std::string_view what) {
  if (is_untyped(given) || is_untyped(expected)) return;
  const bool shapes_fit = !given.shape || !expected.shape || given.shape->may_equal(*expected.shape);
  require(given.element == expected.element && shapes_fit, "{} is {}, but must be {}", what, given, expected);
}

void expect_scalar(const TensorType& given, ElementType element, std::string_view what) {
  expect_fit(given, {element, Shape()}, what);
}

/// Checks the layer's inputs from `first` on against the body's from `first_inner` on.
void expect_operands(const Operands& in, std::size_t first, const Graph& body, std::size_t first_inner) {
  in.expect_count(body.inputs().size() + first - first_inner);
  for (std::size_t index = first; index < in.size(); ++index) {
    expect_fit(in.type(index), input_type(body, index - first + first_inner), "an operand of the body");
  }
}

bool is_size_of_operand(const Dim& dim, const Operands& in) {
  for (std::size_t index = 0; index < in.size(); ++index) {
    const std::optional<Shape>& shape = in.type(index).shape;
    if (shape && std::ranges::count(*shape, dim) > 0) return true;
  }
  return false;
}

/// A symbol from inside a loop stands for one step only, so it means nothing outside.
TensorType seen_from_outside(TensorType type, const Operands& in) {
  if (!type.shape) return type;
  for (Dim& dim : *type.shape) {
    if (!dim.is_static() && !is_size_of_operand(dim, in)) dim = Dim::unknown_size();
  }
  return type;
}

Dim& sliced_dim(TensorType& type, const TensorIterator::Slicing& slicing) {
  if (!type.shape || slicing.axis >= type.shape->size()) fail("{} has no axis {}", type, slicing.axis);
  return (*type.shape)[slicing.axis];
}

}  // namespace

Types If::infer(const Operands& in) const {
  expect_scalar(in.type(0), ElementType::boolean, "the condition");
  for (const Graph* body : bodies()) expect_operands(in, 1, *body, 0);
  require(then_body->outputs().size() == else_body->outputs().size(), "the branches differ in their number of outputs");
  Types types;
  for (std::size_t index = 0; index < then_body->outputs().size(); ++index) {
    types.push_back(either_typed(output_type(*then_body, index), output_type(*else_body, index)));
  }
  return types;
}

Types Loop::infer(const Operands& in) const {
  expect_scalar(in.type(0), ElementType::i64, "the trip count");
  expect_scalar(in.type(1), ElementType::boolean, "the condition");
  expect_scalar(input_type(*body, 0), ElementType::i64, "the step number");
  expect_scalar(output_type(*body, 0), ElementType::boolean, "the body's condition");
  expect_operands(in, 2, *body, 1);
  Types types;
  for (std::size_t state = 0; state < state_count; ++state) {
    const TensorType& next = output_type(*body, state + 1);
    expect_fit(next, input_type(*body, state + 1), "a state after one step");
    types.push_back(either_typed(in.type(state + 2), next));
  }
  const auto always_true = [](const Facts& facts) { return facts.constant && facts.constant->int_at(0) != 0; };
  const Dim limit = in.list(0).front();
  const bool counted = limit.is_size() && always_true(in[1]) && always_true(body->outputs()[0]->input(0).facts());
  const Dim steps = counted ? limit : Dim::unknown_size();
  for (std::size_t index = state_count + 1; index < body->outputs().size(); ++index) {
    TensorType& scan = types.emplace_back(seen_from_outside(output_type(*body, index), in));
    if (scan.shape) scan.shape->insert(scan.shape->begin(), steps);
  }
  return types;
}

Types TensorIterator::infer(const Operands& in) const {
  in.expect_count(inputs.size());
  in.expect_count(body->inputs().size());
  std::optional<Dim> steps;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const InputPort& port = inputs[index];
    TensorType given = in.type(index);
    if (port.slicing) {
      const Dim length = std::exchange(sliced_dim(given, *port.slicing), 1);
      steps = merge(steps.value_or(length), length, "step count");
    }
    expect_fit(given, input_type(*body, index), "an operand of the body");
    if (port.back_edge) expect_fit(output_type(*body, *port.back_edge), given, "a state after one step");
  }
  if (!steps) fail("no input is sliced");
  Types types;
  for (const OutputPort& port : outputs) {
    TensorType& type = types.emplace_back(output_type(*body, port.body_output));
    if (!port.slicing) continue;
    Dim& length = sliced_dim(type, *port.slicing);
    length = length * *steps;
  }
  return types;
}

}  // namespace onnx2ir
