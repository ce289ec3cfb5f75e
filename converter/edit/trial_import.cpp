#include "converter/edit/trial_import.hpp"

#include <algorithm>

#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"
#include "mapping/import.hpp"

namespace onnx2ir {

TrialImport::TrialImport(frontend::Model model) {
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
  ConstantFolding folding(ConstantFolding::Policy::small);
  Diagnostics ignored;
  graph_ = mapping::import_model(model, &folding, ignored);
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

Value TrialImport::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? Value() : found->second;
}

const Tensor* TrialImport::constant(const std::string& name) const {
  const auto found = constants_.find(name);
  return found == constants_.end() ? nullptr : &found->second;
}

}  // namespace onnx2ir
