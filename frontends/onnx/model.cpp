#include "frontends/onnx/model.hpp"

#include <string_view>
#include <unordered_set>

#include "ir/text.hpp"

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
  for (const Node& node : graph.nodes) {
    for (const std::string& input : node.inputs) read(input);
    for (const Attribute& attribute : node.attributes) {
      if (const Graph* body = subgraph(attribute)) {
        for (const std::string& name : captured_names(*body)) read(name);
      }
    }
  }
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

}  // namespace onnx2ir::frontend
