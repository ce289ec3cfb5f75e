#include "frontends/onnx/model.hpp"

#include <string_view>
#include <unordered_set>

#include <algorithm>
#include "support/text.hpp"

namespace onnx2ir::frontend {

std::vector<std::string> captured_names(const Graph& graph) {
  std::unordered_set<std::string_view> defined{""};
  for (const ValueInfo& input : graph.inputs) defined.insert(input.name);
  for (const Initializer& initializer : graph.initializers) defined.insert(initializer.name);
  for (const Node& node : graph.nodes) defined.insert(node.outputs.begin(), node.outputs.end());

  std::vector<std::string> captured;
  std::unordered_set<std::string> seen;
  const auto read = [&](const std::string& name) {
    if (!defined.contains(name) && seen.insert(name).second) captured.push_back(name);
  };
  for (const Node& node : graph.nodes) std::ranges::for_each(names_read(node), read);
  for (const ValueInfo& output : graph.outputs) read(output.name);
  return captured;
}

const Graph* subgraph(const Attribute& attribute) {
  const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute.value);
  return graph != nullptr ? graph->get() : nullptr;
}

std::string describe(const Node& node) {
  const std::string& name = node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
  return fmt::format("node {} ({}{}{}-{})", quote(name), printable(node.domain), node.domain.empty() ? "" : ".",
                     printable(node.op_type), node.opset);
}

std::vector<const Graph*> subgraphs(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const Attribute& attribute : node.attributes) {
    if (const Graph* graph = subgraph(attribute)) graphs.push_back(graph);
  }
  return graphs;
}

std::vector<std::string> names_read(const Node& node) {
  std::vector<std::string> names = node.inputs;
  std::erase(names, "");
  for (const Graph* body : subgraphs(node)) std::ranges::move(captured_names(*body), std::back_inserter(names));
  return names;
}

std::vector<bool> nodes_behind(const Graph& graph, const std::vector<std::string>& tensors) {
  std::unordered_set<std::string> wanted(tensors.begin(), tensors.end());
  std::vector<bool> needed(graph.nodes.size());
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    for (const std::string& name : node.outputs) {
      if (wanted.erase(name) > 0) needed[index] = true;
    }
    if (!needed[index]) continue;
    for (std::string& name : names_read(node)) wanted.insert(std::move(name));
  }
  return needed;
}

std::vector<std::string> names_of(const std::vector<ValueInfo>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &ValueInfo::name);
  return names;
}

}  // namespace onnx2ir::frontend
