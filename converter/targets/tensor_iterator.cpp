#include "converter/targets/rewrites.hpp"

#include "ir/layers/control.hpp"
#include "ir/layers/recurrent.hpp"

namespace onnx2ir {
namespace {

using Direction = RecurrentSequence::Direction;

/// One direction's share of a tensor that has the directions along `axis`.
Value share_of(Builder& b, Value all, std::int64_t axis, std::int64_t direction) {
  if (const Tensor* weights = all.constant(); weights != nullptr && axis == 0) {
    const Ints shape(weights->shape().begin() + 1, weights->shape().end());
    const std::size_t first = weights->size() / static_cast<std::size_t>(weights->shape()[0]) * direction;
    return b.constant(weights->window(first, shape));
  }
  return b.squeeze(all.dim(axis) == 1 ? all : b.slice(all, axis, direction, direction + 1), {axis});
}

/// Returns y [N, T, S] and the last states [N, S].
Values one_direction(Builder& b, const Layer& layer, const RecurrentSequence& sequence, std::int64_t direction) {
  const Value x = layer.input(0);
  const std::size_t states = sequence.cell.state_count();
  const TensorIterator::Slicing time{1, sequence.direction == Direction::reverse || direction == 1};
  const std::int64_t batch = x.dim(0).is_static() ? x.dim(0).value() : -1;

  TensorIterator iterator{std::make_shared<Graph>(), {{time, std::nullopt}}, {{0, time}}};
  Graph& body = *iterator.body;
  Builder inner = b.nested(body);
  inner.set_name(layer.name() + "/cell");
  Values operands{x};
  const Value step = body.add_input("x", {x.element(), Shape{x.dim(0), 1, x.dim(2)}});
  Values cell_inputs{inner.reshape(step, {batch, layer.input(states + 1).dim(2).value()})};
  for (std::size_t index = 1; index < layer.inputs().size(); ++index) {
    const bool is_state = index <= states;
    const Value operand = share_of(b, layer.input(index), is_state ? 1 : 0, direction);
    if (!is_state && operand.constant() != nullptr) {
      cell_inputs.push_back(inner.constant(*operand.constant()));
      continue;
    }
    operands.push_back(operand);
    iterator.inputs.push_back({std::nullopt, is_state ? std::optional(index) : std::nullopt});
    cell_inputs.push_back(body.add_input(fmt::format("{}_{}", is_state ? "state" : "weights", index), operand.type()));
  }
  const Values next = inner.emit_all(sequence.cell, cell_inputs);
  body.add_output("y", inner.reshape(next.front(), {batch, 1, sequence.cell.hidden_size}));
  for (std::size_t state = 1; state <= states; ++state) {
    body.add_output(fmt::format("next_state_{}", state), next[state - 1]);
    iterator.outputs.push_back({state, std::nullopt});
  }
  return b.emit_all(std::move(iterator), operands);
}

}  // namespace

Values sequence_as_tensor_iterator(Builder& b, const Layer& layer) {
  const auto* sequence = layer.as<RecurrentSequence>();
  if (sequence == nullptr) return {};
  std::vector<Values> pieces(layer.output_count());
  for (std::int64_t direction = 0; direction < sequence->direction_count(); ++direction) {
    const Values results = one_direction(b, layer, *sequence, direction);
    for (std::size_t index = 0; index < results.size(); ++index)
      pieces[index].push_back(b.unsqueeze(results[index], {1}));
  }
  Values outputs;
  for (const Values& directions : pieces) outputs.push_back(b.concat(directions, 1));
  return outputs;
}

}  // namespace onnx2ir
