#include "frontends/onnx/cut.hpp"

#include <unordered_set>

#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

std::vector<std::string_view> tensor_names(const Graph& graph) {
  std::vector<std::string_view> names;
  names.reserve(graph.inputs.size() + graph.initializers.size() + graph.nodes.size());
  for (const ValueInfo& input : graph.inputs) names.emplace_back(input.name);
  for (const Initializer& initializer : graph.initializers) names.emplace_back(initializer.name);
  for (const Node& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  return names;
}

/// The node of that name, or else the one that computes the tensor of that name.
const Node* find_node(const Graph& graph, std::string_view name) {
  const auto count = std::ranges::count(graph.nodes, name, &Node::name);
  if (name.empty()) return nullptr;
  if (count > 1) throw Error(fmt::format("{} nodes are called {}", count, quote(name)), "name a tensor instead");
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return count == 1 ? node.name == name : std::ranges::count(node.outputs, name) > 0;
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

const std::string& tensor_at(const Node& node, Side side, std::size_t port) {
  const std::vector<std::string>& names = side == Side::input ? node.inputs : node.outputs;
  require(port < names.size() && !names[port].empty(), "{} has no {} {}", describe(node),
          side == Side::input ? "input" : "output", port);
  return names[port];
}

}  // namespace

std::string resolve_tensor(const Graph& graph, std::string_view name, Side side) {
  std::vector<std::string_view> known = tensor_names(graph);
  if (std::ranges::count(known, name) > 0) return std::string(name);
  if (const Node* node = find_node(graph, name)) return tensor_at(*node, side, 0);
  if (const std::size_t last = name.rfind(':'); last != std::string_view::npos) {
    const std::size_t first = name.find(':');
    if (const auto port = parse_number<std::size_t>(name.substr(last + 1))) {
      if (const Node* node = find_node(graph, name.substr(0, last))) return tensor_at(*node, Side::output, *port);
      if (port == 0 && find_named(graph.inputs, name.substr(0, last)) != nullptr) return std::string(name, 0, last);
    }
    if (const auto port = parse_number<std::size_t>(name.substr(0, first))) {
      if (const Node* node = find_node(graph, name.substr(first + 1))) return tensor_at(*node, Side::input, *port);
    }
  }
  for (const Node& node : graph.nodes) known.emplace_back(node.name);
  const bool is_path = side == Side::output && (name.ends_with(".xml") || name.ends_with('/'));
  throw Error(
      fmt::format("--{}: the model has no tensor or node {}", side == Side::input ? "input" : "output", quote(name)),
      is_path ? "say where to write with -o" : closest_matches(name, known));
}

void cut_before(const ValueInfo& tensor, Graph& graph) {
  std::erase_if(graph.initializers, [&tensor](const Initializer& stored) { return stored.name == tensor.name; });
  // The node may still be needed for its other outputs.
  for (Node& node : graph.nodes) std::ranges::replace(node.outputs, tensor.name, tensor.name + "/replaced");
  graph.inputs.push_back(tensor);
}

void cut_after(const std::vector<std::string>& tensors, Graph& graph) {
  std::vector<ValueInfo> outputs;
  for (const std::string& name : tensors) {
    require(find_named(outputs, name) == nullptr, "--output lists tensor {} twice", quote(name));
    const ValueInfo* declared = find_named(graph.outputs, name);
    outputs.push_back(declared != nullptr ? *declared : ValueInfo{name});
  }
  graph.value_info.insert(graph.value_info.end(), graph.outputs.begin(), graph.outputs.end());
  graph.outputs = std::move(outputs);
}

void drop_leftovers(const std::vector<std::string>& kept, Graph& graph) {
  const std::vector<std::string> outputs = names_of(graph.outputs);
  const std::vector<bool> needed = nodes_behind(graph, outputs);
  std::unordered_set<std::string> read(outputs.begin(), outputs.end());
  read.insert(kept.begin(), kept.end());
  std::vector<Node> nodes;
  for (std::size_t index = 0; index < needed.size(); ++index) {
    if (!needed[index]) continue;
    for (std::string& name : names_read(graph.nodes[index])) read.insert(std::move(name));
    nodes.push_back(std::move(graph.nodes[index]));
  }
  graph.nodes = std::move(nodes);
  std::erase_if(graph.inputs, [&read](const ValueInfo& input) { return !read.contains(input.name); });
}

}  // namespace onnx2ir::frontend
