#include "converter/edit/probe.hpp"

#include <algorithm>
#include <unordered_set>

#include "converter/passes/constant_folder.hpp"
#include "ir/layers/basic.hpp"
#include "mapping/import.hpp"

namespace onnx2ir {

Probe::Probe(frontend::Model model) {
  // Import keeps only what outputs need, so for a while every tensor is one.
  std::vector<frontend::ValueInfo>& outputs = model.graph.outputs;
  const std::size_t own_count = outputs.size();
  const std::vector<std::string> own = names_of(outputs);
  const std::vector<bool> needed = nodes_behind(model.graph, own);
  std::vector<bool> is_needed(own_count, true);
  for (std::size_t index = 0; index < needed.size(); ++index) {
    for (const std::string& name : model.graph.nodes[index].outputs) {
      if (name.empty() || std::ranges::count(own, name) > 0) continue;
      outputs.push_back({name});
      is_needed.push_back(needed[index]);
    }
  }
  ConstantFolder folder(ConstantFolder::Policy::small);
  Diagnostics ignored;
  graph_ = mapping::import_model(model, &folder, ignored);
  for (std::size_t index = outputs.size(); index-- > 0;) {
    const Value value = graph_.outputs()[index]->input(0);
    values_[outputs[index].name] = value;
    if (const Tensor* constant = value.constant()) constants_[outputs[index].name] = *constant;
    const auto* failed = value.made_by<Unconverted>();
    if (is_needed[index] && failed != nullptr && !failed->problems.empty()) is_complete_ = false;
    if (index >= own_count) graph_.remove_output(index);
  }
  for (const Layer* input : graph_.inputs()) values_[input->name()] = input->output();
  for (const frontend::Initializer& initializer : model.graph.initializers) {
    if (const auto* tensor = std::get_if<Tensor>(&initializer.value)) constants_[initializer.name] = *tensor;
  }
}

Value Probe::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? Value() : found->second;
}

const Tensor* Probe::constant(const std::string& name) const {
  const auto found = constants_.find(name);
  return found == constants_.end() ? nullptr : &found->second;
}

std::vector<std::string> names_read(const frontend::Node& node) {
  std::vector<std::string> names = node.inputs;
  std::erase(names, "");
  for (const frontend::Attribute& attribute : node.attributes) {
    if (const frontend::Graph* body = frontend::subgraph(attribute)) {
      for (std::string& name : frontend::captured_names(*body)) names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<bool> nodes_behind(const frontend::Graph& graph, const std::vector<std::string>& tensors) {
  std::unordered_set<std::string> wanted(tensors.begin(), tensors.end());
  std::vector<bool> needed(graph.nodes.size());
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const frontend::Node& node = graph.nodes[index];
    needed[index] = std::ranges::any_of(node.outputs, [&](const std::string& name) { return wanted.contains(name); });
    if (!needed[index]) continue;
    for (std::string& name : names_read(node)) wanted.insert(std::move(name));
  }
  return needed;
}

std::vector<std::string> names_of(const std::vector<frontend::ValueInfo>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &frontend::ValueInfo::name);
  return names;
}

}  // namespace onnx2ir
