#include <array>
#include <map>

#include "ir/layers/recurrent.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "ir/xml/net_edges.hpp"
#include "ir/xml/port_map.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

using Kind = RecurrentCell::Kind;

Activation::Function parse_activation(const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "sigmoid") return Activation::Function::sigmoid;
  if (word == "tanh") return Activation::Function::tanh;
  require(word == "relu", "activation {} is not supported", quote(name));
  return Activation::Function::relu;
}

RecurrentCell read_cell(const NetLayer& data, Kind kind) {
  RecurrentCell cell{kind, data.integer("hidden_size"), {}, data.single("clip", 0)};
  require(cell.hidden_size > 0, "hidden_size {} is not positive", cell.hidden_size);
  cell.linear_before_reset = kind == Kind::gru && data.flag("linear_before_reset", false);
  for (const std::string& name : data.words("activations")) cell.activations.push_back(parse_activation(name));
  if (cell.activations.empty()) cell.activations = RecurrentCell::default_activations(kind);
  return cell;
}

/// W, R and B. Each row of the weights is a row of W followed by a row of R.
Values cell_weights(Builder& b, const LayerReader& layer, const RecurrentCell& cell) {
  const std::int64_t width = layer.raw(0).dim(-1).value();
  const Ints shape{checked_multiply(cell.gate_count(), cell.hidden_size), checked_add(width, cell.hidden_size)};
  Values weights = b.split(layer.blob("weights", shape), 1, {width, cell.hidden_size});
  const Ints biases{cell.bias_count() * cell.hidden_size};
  const bool has_biases = layer->find_blob("biases") != nullptr;
  weights.push_back(has_biases ? layer.blob("biases", biases) : b.filled(ElementType::f32, 0, b.list(biases)));
  return weights;
}

/// The input, then the states, which are zeros if the layer has none.
Values input_and_states(Builder& b, const LayerReader& layer, const RecurrentCell& cell, std::int64_t batch_axis) {
  Values values{layer.floats()};
  const Ints shape{values.front().dim(batch_axis).value(), cell.hidden_size};
  require(layer.input_count() <= cell.state_count() + 1, "has {}, which is too many",
          counted(layer.input_count(), "input"));
  for (std::size_t index = 1; index <= cell.state_count(); ++index) {
    values.push_back(index < layer.input_count() ? layer.floats(index) : b.filled(ElementType::f32, 0, b.list(shape)));
  }
  return values;
}

template <Kind K>
Values cell(Builder& b, const LayerReader& layer) {
  const RecurrentCell op = read_cell(*layer, K);
  Values operands = input_and_states(b, layer, op, 0);
  for (const Value weights : cell_weights(b, layer, op)) operands.push_back(weights);
  return b.emit_all(op, std::move(operands));
}

template <Kind K>
Values sequence(Builder& b, const LayerReader& layer) {
  const std::string direction = lower_case(layer->text("direction", "forward"));
  require(direction == "forward" || direction == "backward", "direction {} is not supported", quote(direction));
  const RecurrentSequence op{read_cell(*layer, K), direction == "forward" ? RecurrentSequence::Direction::forward
                                                                          : RecurrentSequence::Direction::reverse};
  const bool time_first = layer.axis(1) == 0;
  Values operands = input_and_states(b, layer, op.cell, time_first ? 1 : 0);
  if (time_first) operands[0] = b.swap_axes(operands[0], 0, 1);
  for (std::size_t state = 1; state < operands.size(); ++state) operands[state] = b.unsqueeze(operands[state], {1});
  for (const Value weights : cell_weights(b, layer, op.cell)) operands.push_back(b.unsqueeze(weights, {0}));
  Values results = b.emit_all(op, std::move(operands));
  for (Value& result : results) result = b.squeeze(result, {1});
  if (time_first) results[0] = b.swap_axes(results[0], 0, 1);
  return results;
}

/// A classic body has no Input or Output layers: the port map and the back edges name ports of its ordinary layers.
class IteratorReader {
 public:
  IteratorReader(Builder& b, const LayerReader& layer)
      : builder_(b),
        layer_(layer),
        body_(layer->bodies.front()),
        index_(body_),
        inputs_(body_.layers.size()),
        outputs_(inputs_) {}

  Values read() {
    for (const NetAttributes& edge : body_.back_edges) {
      back_edges_[inner_input(edge, "to-layer", "to-port")] = inner_output(edge, "from-layer", "from-port");
    }
    Values operands;
    for (const NetAttributes& entry : body_.mapped_inputs) operands.push_back(add_input(entry));
    Builder inner = builder_.nested(*iterator_.body);
    read_layers(inner, body_.layers, layer_.ir_version(), inputs_, outputs_);

    for (std::size_t index = 0; index < operands.size(); ++index) {
      const auto edge = back_edges_.find(inner_input(body_.mapped_inputs[index]));
      if (edge == back_edges_.end()) continue;
      iterator_.inputs[index].back_edge = add_output(inner, edge->second, operands[index].element());
    }
    iterator_.outputs.resize(layer_->outputs.size());
    std::vector<bool> mapped(layer_->outputs.size());
    for (const NetAttributes& entry : body_.mapped_outputs) {
      const std::size_t index = find_port(*layer_, layer_->outputs, entry.integer("external_port_id"));
      const TensorType& type = layer_->outputs[index].type;
      iterator_.outputs[index] = {add_output(inner, inner_output(entry), working_type(type.element)),
                                  slicing(entry, *type.shape)};
      mapped[index] = true;
    }
    require(mapped == std::vector<bool>(mapped.size(), true), "an output is not in the port map");
    return builder_.emit_all(std::move(iterator_), std::move(operands));
  }

 private:
  /// Places of a layer and of one of its ports.
  using Port = std::pair<std::size_t, std::size_t>;

  Port inner_input(const NetAttributes& entry, std::string_view layer = "internal_layer_id",
                   std::string_view port = "internal_port_id") const {
    const std::size_t place = index_.place(entry, layer);
    return {place, find_port(body_.layers[place], body_.layers[place].inputs, entry.integer(port))};
  }

  Port inner_output(const NetAttributes& entry, std::string_view layer = "internal_layer_id",
                    std::string_view port = "internal_port_id") const {
    const std::size_t place = index_.place(entry, layer);
    return {place, find_port(body_.layers[place], body_.layers[place].outputs, entry.integer(port))};
  }

  /// Here an axis of -1 stands for none.
  static std::optional<TensorIterator::Slicing> slicing(const NetAttributes& entry, const Shape& whole) {
    return entry.integer("axis", -1) == -1 ? std::nullopt : slicing_of(entry, whole);
  }

  /// Returns the operand outside.
  Value add_input(const NetAttributes& entry) {
    const Value given = layer_.raw(find_port(*layer_, layer_->inputs, entry.integer("external_port_id")));
    const Value operand = builder_.cast(given, working_type(given.element()));
    const auto [place, port] = inner_input(entry);
    const NetLayer& consumer = body_.layers[place];
    require(!consumer.inputs[port].source, "a port of {} has an edge and is in the port map too", consumer.label());
    iterator_.inputs.push_back({slicing(entry, operand.shape())});
    inputs_[place].resize(consumer.inputs.size());
    inputs_[place][port] = iterator_.body->add_input(fmt::format("{}/input{}", consumer.name, port),
                                                     {operand.element(), consumer.inputs[port].type.shape});
    return operand;
  }

  /// Returns its index among the body's outputs.
  std::size_t add_output(Builder& inner, const Port& port, ElementType element) {
    const auto [known, is_new] = results_.emplace(std::pair(port, element), results_.size());
    if (is_new) {
      iterator_.body->add_output(fmt::format("{}/output{}", body_.layers[port.first].name, port.second),
                                 inner.cast(outputs_[port.first][port.second], element));
    }
    return known->second;
  }

  Builder& builder_;
  const LayerReader& layer_;
  const NetBody& body_;
  BodyIndex index_;
  std::vector<Values> inputs_;
  std::vector<Values> outputs_;
  std::map<Port, Port> back_edges_;
  std::map<std::pair<Port, ElementType>, std::size_t> results_;
  TensorIterator iterator_{std::make_shared<Graph>()};
};

Values tensor_iterator(Builder& b, const LayerReader& layer) {
  require(!layer->bodies.empty(), "the body is missing");
  return IteratorReader(b, layer).read();
}

}  // namespace

std::span<const Reading> recurrent_readings() {
  static constexpr std::array kReadings{
      Reading{"grucell", cell<Kind::gru>},        Reading{"grusequence", sequence<Kind::gru>},
      Reading{"lstmcell", cell<Kind::lstm>},      Reading{"lstmsequence", sequence<Kind::lstm>},
      Reading{"rnncell", cell<Kind::rnn>},        Reading{"rnnsequence", sequence<Kind::rnn>},
      Reading{"tensoriterator", tensor_iterator},
  };
  return kReadings;
}

}  // namespace onnx2ir::xml::classic
