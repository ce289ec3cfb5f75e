#include "ir/xml/net_edges.hpp"

#include <algorithm>
#include <unordered_map>

namespace onnx2ir::xml {
namespace {

using Places = std::unordered_map<std::int64_t, std::size_t>;

void connect(std::vector<NetLayer>& layers, const Places& places, const NetAttributes& edge) {
  const std::int64_t from_id = edge.integer("from-layer");
  const std::int64_t to_id = edge.integer("to-layer");
  const auto from = places.find(from_id);
  const auto to = places.find(to_id);
  if (from == places.end() && to == places.end())
    fail("an edge joins layers {} and {}: neither exists", from_id, to_id);
  if (from == places.end())
    fail("{} has an edge from layer {}, which does not exist", layers[to->second].label(), from_id);
  NetLayer& producer = layers[from->second];
  if (to == places.end()) fail("{} has an edge to layer {}, which does not exist", producer.label(), to_id);

  NetLayer& consumer = layers[to->second];
  NetPort& port = consumer.inputs[find_port(consumer, consumer.inputs, edge.integer("to-port"))];
  if (port.source) fail("{} has two edges into port {}", consumer.label(), port.id);
  port.source = {from->second, find_port(producer, producer.outputs, edge.integer("from-port"))};
  producer.outputs[port.source->port].is_read = true;
}

/// Depth first with a stack of its own, so a file that is sorted already keeps its order.
std::vector<std::size_t> sorted_order(const std::vector<NetLayer>& layers) {
  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(layers.size(), State::unseen);
  std::vector<std::size_t> next_input(layers.size());
  std::vector<std::size_t> order;
  std::vector<std::size_t> stack;
  const auto open = [&](std::size_t place) {
    if (states[place] == State::open) fail("{} is part of a cycle", layers[place].label());
    if (states[place] == State::done) return;
    states[place] = State::open;
    stack.push_back(place);
  };
  const auto add = [&](std::size_t root) {
    for (open(root); !stack.empty();) {
      const std::size_t place = stack.back();
      if (next_input[place] == layers[place].inputs.size()) {
        states[place] = State::done;
        order.push_back(place);
        stack.pop_back();
      } else if (const auto& source = layers[place].inputs[next_input[place]++].source) {
        open(source->layer);
      }
    }
  };
  for (std::size_t place = 0; place < layers.size(); ++place) {
    if (layers[place].inputs.empty()) add(place);
  }
  for (std::size_t place = 0; place < layers.size(); ++place) add(place);
  return order;
}

void sort_layers(std::vector<NetLayer>& layers) {
  std::vector<std::size_t> new_places(layers.size());
  std::vector<NetLayer> sorted;
  sorted.reserve(layers.size());
  for (const std::size_t place : sorted_order(layers)) {
    new_places[place] = sorted.size();
    for (NetPort& port : sorted.emplace_back(std::move(layers[place])).inputs) {
      if (port.source) port.source->layer = new_places[port.source->layer];
    }
  }
  layers = std::move(sorted);
}

}  // namespace

std::size_t find_port(const NetLayer& layer, const std::vector<NetPort>& ports, std::int64_t id) {
  const auto port = std::ranges::lower_bound(ports, id, {}, &NetPort::id);
  if (port == ports.end() || port->id != id) {
    fail("{} has no {} port {}", layer.label(), &ports == &layer.inputs ? "input" : "output", id);
  }
  return static_cast<std::size_t>(port - ports.begin());
}

void connect_layers(std::vector<NetLayer>& layers, const std::vector<NetAttributes>& edges, bool open_inputs) {
  Places places;
  for (const NetLayer& layer : layers) {
    const auto [earlier, is_new] = places.emplace(layer.id, places.size());
    if (!is_new) fail("{} and {} both have id {}", layers[earlier->second].label(), layer.label(), layer.id);
  }
  for (const NetAttributes& edge : edges) connect(layers, places, edge);
  for (const NetLayer& layer : layers) {
    for (const NetPort& port : layer.inputs) {
      if (!port.source && !open_inputs) fail("{} has no edge into port {}", layer.label(), port.id);
    }
  }
  sort_layers(layers);
}

}  // namespace onnx2ir::xml
