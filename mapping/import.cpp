#include "mapping/import.hpp"

#include <algorithm>
#include "ir/layers/basic.hpp"
#include "mapping/ir_model.hpp"
#include "mapping/labels.hpp"
#include "mapping/scope.hpp"
#include "mapping/sequence.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::mapping {
namespace {

/// Why a value of this type cannot be an input or output of an IR, or "".
std::string port_obstacle(const frontend::ValueInfo& port) {
  if (!port.unsupported.empty()) return port.unsupported;
  return port.is_sequence ? "a sequence" : "";
}

void refuse_port(std::string_view side, const frontend::ValueInfo& port, const std::string& what,
                 Diagnostics& diagnostics) {
  diagnostics.problems.push_back(
      {.cause = fmt::format("{} {} is {}, which an IR cannot take or give", side, quote(port.name), what)});
}

Value add_input(Graph& graph, const frontend::ValueInfo& input, Diagnostics& diagnostics) {
  std::string obstacle = port_obstacle(input);
  if (obstacle.empty() && input.type.element == ElementType::undefined) obstacle = "of no declared type";
  if (obstacle.empty() && input.is_optional) {
    diagnostics.warnings.push_back(
        {.cause = fmt::format("input {} is optional, but the IR will always need it", quote(input.name))});
  }
  if (obstacle.empty()) return graph.add_input(input.name, input.type);
  refuse_port("input", input, obstacle, diagnostics);
  return graph.add_input(input.name, {});
}

void add_output(Graph& graph, const frontend::ValueInfo& output, Value value, Diagnostics& diagnostics) {
  const ElementType declared = output.type.element;
  std::string obstacle = port_obstacle(output);
  if (!is_tensor(value)) obstacle = is_sequence(value) ? "a sequence" : "an empty optional";
  if (!obstacle.empty()) {
    refuse_port("output", output, obstacle, diagnostics);
    if (!is_tensor(value)) value = Builder(graph).emit(Unconverted{{}, Types(1)}, value.producer().inputs());
  } else if (declared != value.element() && declared != ElementType::undefined &&
             value.element() != ElementType::undefined) {
    diagnostics.problems.push_back({.cause = fmt::format("output {} is declared as {}, but the model computes {}",
                                                         quote(output.name), declared, value.element())});
  }
  graph.add_output(output.name, value);
}

Graph import_tensors(const frontend::Model& model, ConstantEvaluator* folding, Diagnostics& diagnostics,
                     const ImportOptions& options) {
  if (const auto opset = model.opsets.find(""); opset != model.opsets.end() && opset->second > kNewestOpset) {
    diagnostics.warnings.push_back(
        {.cause = fmt::format("opset {} is newer than opset {}, whose meaning its operators are given", opset->second,
                              kNewestOpset),
         .remedy = "compare the result with ONNX Runtime's, or export with an older opset"});
  }
  Graph graph;
  graph.name = model.graph.name;
  graph.metadata = model.metadata;
  Builder builder(graph, folding);
  Scope::Shared shared{
      .options = options, .diagnostics = diagnostics, .producer = model.producer, .settles_ranks = true};
  Scope scope(builder, model.graph, shared);
  for (const frontend::ValueInfo& input : model.graph.inputs) {
    scope.bind(input.name, add_input(graph, input, diagnostics));
  }
  const Values outputs = scope.map_nodes();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    add_output(graph, model.graph.outputs[index], outputs[index], diagnostics);
  }
  erase_sequences(graph);
  return graph;
}

/// The user may have called a port by any of its names.
template <class Port>
void adopt_ports(const std::vector<Layer*>& old_ports, const std::vector<Layer*>& ports) {
  for (const Layer* old_port : old_ports) {
    Port described = *old_port->as<Port>();
    described.aliases.push_back(old_port->name());
    for (Layer* port : ports) {
      Port own = described;
      if (std::erase(own.aliases, port->name()) > 0) Graph::set_op(*port, std::move(own));
    }
  }
}

void adopt_description(const Graph& original, Graph& graph) {
  graph.metadata = original.metadata;
  graph.runtime_options = original.runtime_options;
  graph.other_info = original.other_info;
  graph.may_round_activations = original.may_round_activations;
  adopt_ports<Input>(original.inputs(), graph.inputs());
  adopt_ports<Output>(original.outputs(), graph.outputs());
}

}  // namespace

Graph import_model(const frontend::Model& model, ConstantEvaluator* folding, Diagnostics& diagnostics,
                   const ImportOptions& options) {
  std::optional<NumericOutputs> numeric = with_numeric_outputs(model);
  Graph graph = import_tensors(numeric ? numeric->model : model, folding, diagnostics, options);
  if (model.ir) adopt_description(model.ir->graph, graph);
  if (!numeric) return graph;
  graph.other_info = std::move(numeric->labels);
  diagnostics.warnings.insert(diagnostics.warnings.end(), numeric->warnings.begin(), numeric->warnings.end());
  return graph;
}

std::vector<Problem> unconverted_nodes(const Graph& graph) {
  std::vector<Problem> problems;
  for_each_layer(graph, [&problems](const Layer& layer) {
    if (const auto* unconverted = layer.as<Unconverted>()) {
      problems.insert(problems.end(), unconverted->problems.begin(), unconverted->problems.end());
    }
  });
  return problems;
}

const std::string& display_name(const frontend::Node& node) {
  if (!node.name.empty()) return node.name;
  for (const std::string& output : node.outputs) {
    if (!output.empty()) return output;
  }
  return node.op_type;
}

Origin origin_of(const frontend::Node& node) {
  return std::make_shared<SourceNode>(
      SourceNode{display_name(node), operator_name(node) + '-' + std::to_string(node.opset)});
}

Problem problem_with(const frontend::Node& node, std::string cause, std::string remedy) {
  const Origin origin = origin_of(node);
  return {origin->name, origin->op, std::move(cause), std::move(remedy)};
}

}  // namespace onnx2ir::mapping
