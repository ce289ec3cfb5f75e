#include "ir/graph.hpp"

#include <algorithm>

#include "ir/layers/basic.hpp"
#include "support/text.hpp"

namespace onnx2ir {

void Value::refine(Facts facts) const { port().facts = std::make_shared<Facts>(std::move(facts)); }

void Value::set_name(std::string name) const {
  port().name = std::move(name);
  port().aliases.clear();
}

void Value::add_name(std::string name) const {
  if (port().name.empty()) {
    port().name = std::move(name);
  } else if (!name.empty() && name != port().name) {
    port().aliases.push_back(std::move(name));
  }
}

void Value::add_names_of(Value other) const {
  if (other == *this) return;
  add_name(other.name());
  for (const std::string& alias : other.aliases()) add_name(alias);
}

std::size_t Value::index() const { return static_cast<std::size_t>(port_ - producer().ports_.data()); }

std::string Layer::unbiased_name() const { return unbiased_name_ ? *unbiased_name_ : std::string(); }

void Layer::set_unbiased_name(std::string name) { unbiased_name_ = std::make_unique<std::string>(std::move(name)); }

Values Layer::outputs() const {
  Values values;
  values.reserve(ports_.size());
  for (Value::Port& port : ports_) values.push_back(Value(&port));
  return values;
}

bool Layer::is_live() const {
  return std::ranges::any_of(ports_, [](const Value::Port& port) { return !port.uses.empty(); }) ||
         is<Input, Output>() || traits().has_effect;
}

Problem problem_at(const Layer& layer, std::string cause, std::string remedy) {
  SourceNode node = layer.origin() ? *layer.origin() : SourceNode{layer.name(), std::string(layer.op().name())};
  return {std::move(node.name), std::move(node.op), std::move(cause), std::move(remedy)};
}

std::string describe(const Layer& layer) {
  const Problem place = problem_at(layer, {});
  return fmt::format("{} {} ({})", layer.origin() ? "node" : "layer", quote(place.node), printable(place.op));
}

Value Graph::add_input(std::string input_name, TensorType type) {
  const auto place = inputs_.empty() ? begin() : std::next(inputs_.back()->position_);
  Layer& layer = insert(place, Input{}, input_name, {}, {Facts{std::move(type), {}, {}}});
  layer.output().set_name(std::move(input_name));
  inputs_.push_back(&layer);
  return layer.output();
}

void Graph::add_output(std::string output_name, Value value) {
  outputs_.push_back(&insert(end(), Output{}, std::move(output_name), {value}, {}));
}

void Graph::remove_input(std::size_t index) {
  erase(*inputs_.at(index));
  inputs_.erase(inputs_.begin() + static_cast<std::ptrdiff_t>(index));
}

void Graph::remove_output(std::size_t index) {
  erase(*outputs_.at(index));
  outputs_.erase(outputs_.begin() + static_cast<std::ptrdiff_t>(index));
}

Layer& Graph::insert(Position before, Op op, std::string layer_name, Values inputs, std::vector<Facts> outputs) {
  const auto position = layers_.emplace(before, std::move(op), std::move(layer_name));
  Layer& layer = *position;
  layer.position_ = position;
  layer.inputs_ = std::move(inputs);
  layer.use_positions_.resize(layer.inputs_.size());
  for (std::size_t input = 0; input < layer.inputs_.size(); ++input) link(layer, input);
  layer.ports_.reserve(outputs.size());
  for (Facts& facts : outputs) layer.ports_.push_back({shared_facts(std::move(facts), layer.inputs_), &layer});
  return layer;
}

std::shared_ptr<const Facts> Graph::shared_facts(Facts facts, const Values& inputs) {
  const auto is_just_the_type = [&facts](const Facts& some) {
    return !some.constant && !some.symbolic && some.type == facts.type;
  };
  if (!inputs.empty() && is_just_the_type(inputs.front().facts()) && is_just_the_type(facts))
    return inputs.front().port().facts;
  return std::make_shared<Facts>(std::move(facts));
}

void Graph::link(Layer& layer, std::size_t input) {
  std::vector<Use>& uses = layer.inputs_[input].port().uses;
  layer.use_positions_[input] = uses.size();
  uses.push_back({&layer, input});
}

void Graph::unlink(Layer& layer, std::size_t input) {
  std::vector<Use>& uses = layer.inputs_[input].port().uses;
  const std::size_t position = layer.use_positions_[input];
  const Use moved = uses.back();
  uses[position] = moved;
  moved.layer->use_positions_[moved.input] = position;
  uses.pop_back();
}

void Graph::set_input(Layer& layer, std::size_t index, Value value) {
  unlink(layer, index);
  layer.inputs_[index] = value;
  link(layer, index);
}

void Graph::replace_uses(Value from, Value to) {
  while (from != to && !from.uses().empty()) {
    const Use use = from.uses().back();
    set_input(*use.layer, use.input, to);
  }
}

Graph::Position Graph::erase(Layer& layer) {
  for (std::size_t input = 0; input < layer.inputs_.size(); ++input) unlink(layer, input);
  return layers_.erase(layer.position_);
}

void Graph::erase_if_dead(Layer& layer) {
  if (layer.is_live()) return;
  std::vector<Layer*> dead{&layer};
  while (!dead.empty()) {
    Layer& next = *dead.back();
    dead.pop_back();
    // A producer dies with its last use, so it is listed exactly once.
    for (std::size_t input = 0; input < next.inputs_.size(); ++input) {
      unlink(next, input);
      Layer& producer = next.inputs_[input].producer();
      if (!producer.is_live()) dead.push_back(&producer);
    }
    layers_.erase(next.position_);
  }
}

std::size_t Graph::erase_dead_layers() {
  std::size_t erased = 0;
  for (auto position = end(); position != begin();) {
    Layer& layer = *--position;
    if (layer.is_live()) {
      for (Graph* body : layer.op().bodies()) erased += body->erase_dead_layers();
    } else {
      if (layer.as<Constant>() == nullptr) ++erased;
      position = erase(layer);
    }
  }
  return erased;
}

}  // namespace onnx2ir
