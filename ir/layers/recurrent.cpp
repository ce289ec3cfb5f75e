#include "ir/layers/recurrent.hpp"

#include <algorithm>

namespace onnx2ir {
namespace {

using Function = Activation::Function;

void expect_shape(const Operands& in, std::size_t index, std::string_view name, const Shape& expected) {
  require(in.shape(index).may_equal(expected), "{} has shape {}, but needs {}", name, in.shape(index), expected);
}

/// Checks all inputs after x and returns the states' types. `directions` is empty for a lone cell.
Types state_types(const RecurrentCell& cell, const Operands& in, const Shape& directions) {
  const std::size_t states = cell.state_count();
  in.expect_count(states + 4);
  const ElementType element = in.float_element();
  require(cell.hidden_size > 0, "hidden_size {} is not positive", cell.hidden_size);
  require(cell.clip >= 0, "clip {} is negative", cell.clip);
  const auto is_allowed = [](Function f) {
    return f == Function::sigmoid || f == Function::tanh || f == Function::relu;
  };
  require(cell.activations.size() == RecurrentCell::default_activations(cell.kind).size() &&
              std::ranges::all_of(cell.activations, is_allowed),
          "the activations do not suit the cell");

  const auto per_direction = [&directions](Shape shape) {
    shape.insert(shape.begin(), directions.begin(), directions.end());
    return shape;
  };
  const Dim hidden = cell.hidden_size;
  expect_shape(in, states + 1, "W", per_direction({hidden * cell.gate_count(), in.shape(0).back()}));
  expect_shape(in, states + 2, "R", per_direction({hidden * cell.gate_count(), hidden}));
  expect_shape(in, states + 3, "B", per_direction({hidden * cell.bias_count()}));
  Shape state = per_direction({hidden});
  state.insert(state.begin(), in.shape(0).front());
  for (std::size_t index = 1; index <= states; ++index) expect_shape(in, index, "an initial state", state);
  return Types(states, {element, state});
}

}  // namespace

std::vector<Function> RecurrentCell::default_activations(Kind kind) {
  if (kind == Kind::rnn) return {Function::tanh};
  if (kind == Kind::gru) return {Function::sigmoid, Function::tanh};
  return {Function::sigmoid, Function::tanh, Function::tanh};
}

std::int64_t RecurrentCell::gate_count() const {
  if (kind == Kind::rnn) return 1;
  return kind == Kind::gru ? 3 : 4;
}

Types RecurrentCell::infer(const Operands& in) const {
  in.shape(0, 2);
  return state_types(*this, in, {});
}

Types RecurrentSequence::infer(const Operands& in) const {
  const Shape& x = in.shape(0, 3);
  Types types = state_types(cell, in, {direction_count()});
  types.insert(types.begin(), {in.element(0), Shape{x[0], direction_count(), x[1], cell.hidden_size}});
  return types;
}

}  // namespace onnx2ir
