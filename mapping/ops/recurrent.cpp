#include "ir/layers/recurrent.hpp"

#include <algorithm>
#include <array>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

using Kind = RecurrentCell::Kind;
using Function = Activation::Function;

enum Inputs : std::uint8_t { kX, kW, kR, kBias, kLengths, kInitialStates };

Function gate_function(const std::string& name) {
  const std::string lower = lower_case(name);
  if (lower == "sigmoid") return Function::sigmoid;
  if (lower == "tanh") return Function::tanh;
  require(lower == "relu", "activation {} is not supported", quote(name));
  return Function::relu;
}

std::vector<Function> read_activations(const OnnxNode& node, Kind kind, std::int64_t directions) {
  std::vector<Function> functions = RecurrentCell::default_activations(kind);
  const auto* names = node.find<std::vector<std::string>>("activations");
  // None of the three supported functions has a parameter.
  node.ignore("activation_alpha");
  node.ignore("activation_beta");
  if (names == nullptr) return functions;
  const std::size_t needed = functions.size() * static_cast<std::size_t>(directions);
  require(names->size() >= needed, "activations needs {} names", needed);
  for (std::size_t index = 0; index < needed; ++index) {
    const Function function = gate_function((*names)[index]);
    if (index < functions.size()) functions[index] = function;
    require(functions[index % functions.size()] == function, "the two directions' activations differ");
  }
  return functions;
}

RecurrentSequence read_sequence(const OnnxNode& node, Kind kind) {
  using enum RecurrentSequence::Direction;
  RecurrentSequence layer;
  layer.direction = node.choice<RecurrentSequence::Direction>(
      "direction", {{"forward", forward}, {"reverse", reverse}, {"bidirectional", bidirectional}});
  const auto* hidden_size = node.find<std::int64_t>("hidden_size");
  layer.cell = {kind, hidden_size != nullptr ? *hidden_size : node.input(kR).dim(2).value(),
                read_activations(node, kind, layer.direction_count()), node.number("clip", 0),
                kind == Kind::gru && node.flag("linear_before_reset")};
  require(node.input(kR).dim(2).may_equal(layer.cell.hidden_size), "hidden_size does not match R");
  node.ignore("output_sequence");
  require(!node.flag("input_forget"), "input_forget is not supported");
  return layer;
}

/// ONNX orders an LSTM's gates i, o, f, c along axis 1, and the IR f, i, c, o.
Value reorder_gates(Builder& b, const RecurrentCell& cell, Value gates) {
  if (cell.kind != Kind::lstm) return gates;
  const Values pieces = b.split(gates, 1, Ints(4, cell.hidden_size));
  return b.concat({pieces[2], pieces[0], pieces[3], pieces[1]}, 1);
}

/// ONNX has a bias for W and one for R. They add up, except where a GRU's reset gate stands between them.
Value combined_bias(Builder& b, const RecurrentSequence& layer, Value both, ElementType element) {
  const RecurrentCell& cell = layer.cell;
  const std::int64_t size = cell.hidden_size;
  if (!both) return b.filled(element, 0, b.list({layer.direction_count(), checked_multiply(cell.bias_count(), size)}));
  const Values halves = b.split(both, 1, Ints(2, checked_multiply(cell.gate_count(), size)));
  const Value sum = b.add(halves[0], halves[1]);
  if (!cell.linear_before_reset) return reorder_gates(b, cell, sum);
  return b.concat({b.slice(sum, 1, 0, 2 * size), b.slice(halves[0], 1, 2 * size, 3 * size),
                   b.slice(halves[1], 1, 2 * size, 3 * size)},
                  1);
}

bool all_full_length(Value lengths, const Dim& steps) {
  const Tensor* known = lengths.constant();
  return known != nullptr && std::ranges::all_of(known->to_ints(), [&steps](std::int64_t n) { return steps == n; });
}

/// The IR's layer is batch-major, and ONNX's is time-major unless `layout` says otherwise.
template <Kind CellKind>
Values recurrent(Builder& b, const OnnxNode& node) {
  const RecurrentSequence layer = read_sequence(node, CellKind);
  const bool batch_major = node.flag("layout");
  const auto reordered = [&](Value value) { return batch_major ? value : b.swap_axes(value, 0, 1); };
  const Value x = reordered(node.input(kX));
  const Value lengths = node.optional_input(kLengths);
  require(!lengths || all_full_length(lengths, x.dim(1)), "sequence_lens is not supported");

  Values inputs{x};
  for (std::size_t state = 0; state < layer.cell.state_count(); ++state) {
    const Value given = node.optional_input(kInitialStates + state);
    const Value shape = b.concat({b.dim(x, 0), b.list({layer.direction_count(), layer.cell.hidden_size})});
    inputs.push_back(given ? reordered(given) : b.filled(x.element(), 0, shape));
  }
  inputs.push_back(reorder_gates(b, layer.cell, node.input(kW)));
  inputs.push_back(reorder_gates(b, layer.cell, node.input(kR)));
  inputs.push_back(combined_bias(b, layer, node.optional_input(kBias), x.element()));

  Values outputs = b.emit_all(layer, inputs);
  outputs[0] = b.permute(outputs[0], batch_major ? Ints{0, 2, 1, 3} : Ints{2, 1, 0, 3});
  std::transform(outputs.begin() + 1, outputs.end(), outputs.begin() + 1, reordered);
  return outputs;
}

constexpr std::array kRows{
    Row{"GRU", {1}, recurrent<Kind::gru>, "RecurrentSequence", "TensorIterator, GRUCell"},
    Row{"LSTM", {1}, recurrent<Kind::lstm>, "RecurrentSequence", "TensorIterator, LSTMCell"},
    Row{"RNN", {1}, recurrent<Kind::rnn>, "RecurrentSequence", "TensorIterator, RNNCell"},
};

}  // namespace

std::span<const Row> recurrent_rows() { return kRows; }

}  // namespace onnx2ir::mapping
