#include "mapping/ops/recurrent.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/reshaping.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/recurrence.hpp"

namespace onnx2ir::mapping {
namespace {

using Kind = RecurrentCell::Kind;
using Function = Activation::Function;

enum Inputs : std::uint8_t { kX, kW, kR, kBias, kLengths, kInitialStates, kInitialCells, kPeepholes };

/// An activation that a recurrent operator may name.
struct GateFunction {
  std::string_view name;
  /// Absent for those that take more than one layer.
  std::optional<Function> function;
  /// The defaults of the parameters that it has.
  std::optional<float> alpha;
  std::optional<float> beta;

  bool suits_cell() const { return !alpha && function != Function::softsign && function != Function::softplus; }

  Value operator()(Builder& b, Value x) const {
    const float first = alpha.value_or(0);
    const float second = beta.value_or(0);
    if (function) return b.emit(Activation{*function, first, second}, {x});
    if (name == "affine") return b.add(b.mul(x, first), second);
    if (name == "scaledtanh") return b.mul(b.apply(Function::tanh, b.mul(x, second)), first);
    return b.select(b.less(first, x), x, 0);
  }
};

constexpr std::array kGateFunctions{
    GateFunction{"sigmoid", Function::sigmoid},   GateFunction{"tanh", Function::tanh},
    GateFunction{"relu", Function::relu},         GateFunction{"softsign", Function::softsign},
    GateFunction{"softplus", Function::softplus}, GateFunction{"leakyrelu", Function::relu, 0.01F},
    GateFunction{"elu", Function::elu, 1.0F},     GateFunction{"hardsigmoid", Function::hard_sigmoid, 0.2F, 0.5F},
    GateFunction{"thresholdedrelu", {}, 1.0F},    GateFunction{"affine", {}, 1.0F, 0.0F},
    GateFunction{"scaledtanh", {}, 1.0F, 1.0F},
};

/// The parameters go, in order, to those functions that have one.
void hand_out(const std::vector<float>& given, std::optional<float> GateFunction::* parameter,
              std::vector<GateFunction>& functions) {
  auto next = given.begin();
  for (GateFunction& function : functions) {
    if (function.*parameter && next != given.end()) function.*parameter = *next++;
  }
}

/// For one direction and then the other.
std::vector<GateFunction> read_activations(const OnnxNode& node, const RecurrentSequence& layer) {
  const std::vector<Function>& defaults = layer.cell.activations;
  const std::size_t needed = defaults.size() * static_cast<std::size_t>(layer.direction_count());
  const auto names = node.attribute("activations", std::vector<std::string>());
  require(names.empty() || names.size() >= needed, "activations needs {} names", needed);
  std::vector<GateFunction> functions;
  for (std::size_t index = 0; index < needed; ++index) {
    const auto* found =
        names.empty() ? std::ranges::find(kGateFunctions, defaults[index % defaults.size()], &GateFunction::function)
                      : std::ranges::find(kGateFunctions, lower_case(names[index]), &GateFunction::name);
    if (found == kGateFunctions.end()) fail("activation {} is not supported", quote(names[index]));
    functions.push_back(*found);
  }
  hand_out(node.attribute("activation_alpha", std::vector<float>()), &GateFunction::alpha, functions);
  hand_out(node.attribute("activation_beta", std::vector<float>()), &GateFunction::beta, functions);
  return functions;
}

/// Gives the cell these functions, if it can have them.
bool adopt(RecurrentCell& cell, const std::vector<GateFunction>& functions) {
  const std::size_t count = cell.activations.size();
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (!functions[index].suits_cell() || functions[index].name != functions[index % count].name) return false;
  }
  for (std::size_t index = 0; index < count; ++index)
    cell.activations[index] = functions[index].function.value_or(Function::tanh);
  return true;
}

RecurrentSequence read_sequence(const OnnxNode& node, Kind kind, Value r) {
  using enum RecurrentSequence::Direction;
  RecurrentSequence layer;
  layer.direction = node.choice<RecurrentSequence::Direction>(
      "direction", {{"forward", forward}, {"reverse", reverse}, {"bidirectional", bidirectional}});
  const auto* hidden_size = node.find<std::int64_t>("hidden_size");
  layer.cell = {kind, hidden_size != nullptr ? *hidden_size : r.dim(2).value(),
                RecurrentCell::default_activations(kind), node.number("clip", 0),
                kind == Kind::gru && node.flag("linear_before_reset")};
  require(r.dim(2).may_equal(layer.cell.hidden_size), "hidden_size does not match R");
  node.ignore("output_sequence");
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

/// Null if every sample has all the steps. Exporters often spell that out, by repeating the input's own length.
Value short_lengths(Value lengths, const Dim& steps) {
  if (!lengths) return {};
  Value source = lengths;
  while (source.made_by<Broadcast>() != nullptr || source.made_by<Tile>() != nullptr ||
         source.made_by<Cast>() != nullptr) {
    if (!is_integer(source.producer().input(0).element())) break;
    source = source.producer().input(0);
  }
  const std::optional<Shape> known =
      source.constant() != nullptr ? Shape(source.constant()->to_ints()) : source.facts().symbolic;
  return known && std::ranges::count(*known, steps) == std::ssize(*known) ? Value() : lengths;
}

/// Null if there are none, or all are zero.
Value read_peepholes(const OnnxNode& node, Kind kind) {
  const Value peepholes = kind == Kind::lstm ? node.optional_input(kPeepholes) : Value();
  const Tensor* known = peepholes ? peepholes.constant() : nullptr;
  return known != nullptr && known->to_doubles() == std::vector<double>(known->size()) ? Value() : peepholes;
}

template <Kind CellKind>
Values recurrent(Builder& b, const OnnxNode& node) {
  return map_recurrent(b, node, CellKind, node.input(kW), node.input(kR));
}

}  // namespace

/// The IR's layer is batch-major, and ONNX's is time-major unless `layout` says otherwise.
Values map_recurrent(Builder& b, const OnnxNode& node, Kind kind, Value w, Value r,
                     const BeforeProduct& before_product) {
  RecurrentSequence layer = read_sequence(node, kind, r);
  const bool batch_major = node.flag("layout");
  const auto reordered = [&](Value value) { return batch_major ? value : b.swap_axes(value, 0, 1); };
  const Value x = reordered(node.input(kX));
  Values inputs{x};
  for (std::size_t state = 0; state < layer.cell.state_count(); ++state) {
    const Value given = node.optional_input(kInitialStates + state);
    const Value shape = b.concat({b.dim(x, 0), b.list({layer.direction_count(), layer.cell.hidden_size})});
    inputs.push_back(given ? reordered(given) : b.filled(x.element(), 0, shape));
  }
  inputs.push_back(reorder_gates(b, layer.cell, w));
  inputs.push_back(reorder_gates(b, layer.cell, r));
  inputs.push_back(combined_bias(b, layer, node.optional_input(kBias), x.element()));

  const std::vector<GateFunction> functions = read_activations(node, layer);
  const bool couples_gates = kind == Kind::lstm && node.flag("input_forget");
  const Value lengths = short_lengths(node.optional_input(kLengths), x.dim(1));
  const Value peepholes = read_peepholes(node, kind);
  const bool is_plain = adopt(layer.cell, functions) && !couples_gates && !lengths && !peepholes && !before_product;
  // The layer checks the operands, even where it cannot stay.
  Values outputs = b.emit_all(layer, inputs);
  if (!is_plain) {
    const Recurrence network{layer, {functions.begin(), functions.end()}, couples_gates, before_product};
    outputs = network.emit_sequence(b, inputs, lengths, peepholes);
  }
  outputs[0] = b.permute(outputs[0], batch_major ? Ints{0, 2, 1, 3} : Ints{2, 1, 0, 3});
  std::transform(outputs.begin() + 1, outputs.end(), outputs.begin() + 1, reordered);
  return outputs;
}

std::span<const Row> recurrent_rows() {
  static constexpr std::array kRows{
      Row{"GRU", {1}, recurrent<Kind::gru>, "RecurrentSequence, or Loop", "TensorIterator, GRUCell"},
      Row{"LSTM", {1}, recurrent<Kind::lstm>, "RecurrentSequence, or Loop", "TensorIterator, LSTMCell"},
      Row{"RNN", {1}, recurrent<Kind::rnn>, "RecurrentSequence, or Loop", "TensorIterator, RNNCell"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
