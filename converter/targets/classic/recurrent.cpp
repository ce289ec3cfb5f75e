#include "ir/layers/recurrent.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "converter/targets/classic/finish.hpp"
#include "converter/targets/classic/translation.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/control.hpp"

namespace onnx2ir::classic {
namespace {

std::string activation_name(Activation::Function function) {
  if (function == Activation::Function::sigmoid) return "sigmoid";
  return function == Activation::Function::tanh ? "tanh" : "relu";
}

Values cell(Translation& t, const Layer& layer, const RecurrentCell& op) {
  constexpr std::array<std::string_view, 3> kTypes{"RNNCell", "GRUCell", "LSTMCell"};
  const std::size_t first_weight = op.state_count() + 1;
  const auto weights = [&](std::size_t index) {
    return t.weights(layer.input(first_weight + index), "the weights of a recurrent layer");
  };
  // Each row of W is followed by the same row of R.
  Builder& b = t.constants();
  const Value joined = b.concat({b.constant(weights(0)), b.constant(weights(1))}, 1);

  std::vector<std::string> activations(op.activations.size());
  std::ranges::transform(op.activations, activations.begin(), activation_name);
  ClassicLayer result{std::string(kTypes.at(static_cast<std::size_t>(op.kind))),
                      {{"hidden_size", op.hidden_size}, {"activations", activations}},
                      {{"weights", *joined.constant()}, {"biases", weights(2)}},
                      Types(op.state_count(), {ElementType::f32, layer.output().shape()})};
  if (op.clip != 0) result.attributes.emplace_back("clip", op.clip);
  if (op.kind == RecurrentCell::Kind::gru)
    result.attributes.emplace_back("linear_before_reset", op.linear_before_reset ? 1 : 0);
  Values operands;
  for (std::size_t index = 0; index < first_weight; ++index) operands.push_back(t.floats(layer.input(index)));
  return t.add_all(std::move(result), std::move(operands));
}

Value held_as(Translation& t, Value source, ElementType element) {
  return element == ElementType::i32 ? t.integers(source) : t.floats(source);
}

/// Gives a body the outputs that are asked for. Each comes from a layer, since the file cannot name anything else.
class BodyOutputs {
 public:
  BodyOutputs(Translation& inner, const Graph& source) : inner_(inner), source_(source) {}

  /// Returns the index in the new body.
  std::size_t add(std::size_t source_index) {
    const auto [entry, is_new] = indices_.emplace(source_index, indices_.size());
    if (!is_new) return entry->second;
    const Layer& output = *source_.outputs()[source_index];
    require(inner_.has(output.input(0)), "its body cannot be written as IR v7");
    const Value twin = held_as(inner_, output.input(0), held_type(output.input(0).element()));
    const bool is_layer = twin.constant() == nullptr && twin.made_by<Input>() == nullptr;
    inner_.graph().add_output(output.name(), is_layer ? twin : inner_.copy(twin));
    return entry->second;
  }

 private:
  Translation& inner_;
  const Graph& source_;
  std::map<std::size_t, std::size_t> indices_;
};

/// A port of the file stands for each input of the body, so each needs exactly one consumer.
void give_inputs_one_consumer(Translation& inner) {
  for (const Layer* input : inner.graph().inputs()) {
    if (input->output().has_one_use()) continue;
    const Value copy = interpose_copy(inner, input->output());
    if (copy.uses().empty()) inner.graph().add_output(input->name(), copy);
  }
}

/// An output that nothing reads is left out: it would become an output of the network.
Values tensor_iterator(Translation& t, const Layer& layer, const TensorIterator& op) {
  TensorIterator result{std::make_shared<Graph>(), op.inputs};
  Translation inner = t.nested(*result.body);
  Values operands;
  for (const Layer* input : op.body->inputs()) {
    require(input->output().type().is_static(), "a state changes its shape, but IR v7 has static shapes only");
    const ElementType element = held_type(input->output().element());
    operands.push_back(t.placed(held_as(t, layer.input(operands.size()), element)));
    inner.add_input(*input, element);
  }
  inner.add_layers(*op.body);
  inner.set_name(layer.name());

  BodyOutputs outputs(inner, *op.body);
  std::vector<std::size_t> kept;
  for (std::size_t index = 0; index < op.outputs.size(); ++index) {
    if (layer.output(index).uses().empty()) continue;
    const auto& [body_output, slicing] = op.outputs[index];
    result.outputs.push_back({outputs.add(body_output), slicing});
    const Value step = op.body->outputs()[body_output]->input(0);
    require(!slicing || step.shape()[slicing->axis] == 1, "IR v7 joins only one element from each step");
    kept.push_back(index);
  }
  for (TensorIterator::InputPort& port : result.inputs) {
    if (port.back_edge) port.back_edge = outputs.add(*port.back_edge);
  }
  finish_layers(inner);
  give_inputs_one_consumer(inner);

  t.constants().set_name(layer.name());
  const Values twins = t.constants().emit_all(std::move(result), std::move(operands));
  Values results(layer.output_count());
  for (std::size_t index = 0; index < kept.size(); ++index) results[kept[index]] = twins[index];
  return results;
}

}  // namespace

std::span<const Lowering> recurrent_lowerings() {
  static constexpr std::array kLowerings{lowering<RecurrentCell, cell>(), lowering<TensorIterator, tensor_iterator>()};
  return kLowerings;
}

}  // namespace onnx2ir::classic
