#include "converter/foreign_ir/read.hpp"
#include <algorithm>
#include <unordered_map>
#include "converter/foreign_ir/operations.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/read.hpp"
#include "mapping/ir_model.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

Values read_foreign(Builder& b, const xml::NetLayer& source, const Values& inputs) {
  for (const auto family : {foreign::arithmetic_readers, foreign::movement_readers, foreign::network_readers}) {
    const auto row = std::ranges::find(family(), source.type, &xml::ReadRow::operation);
    if (row != family().end()) return row->read(b, source, inputs);
  }
  return {};
}

/// Fills in a model's nodes, giving every tensor a name of its own.
class NodeList {
 public:
  NodeList(frontend::Model& model, frontend::IrModel& ir) : graph_(model.graph), ir_(ir) {
    for (const Layer* input : ir.graph.inputs())
      graph_.inputs.push_back({names_.take(input->name()), input->output().type()});
  }

  std::string new_name(const std::string& wanted) { return names_.take(wanted); }

  void add(frontend::Node node, frontend::IrLayer layer) {
    node.ir_layer = &ir_.layers.emplace_back(std::move(layer));
    graph_.nodes.push_back(std::move(node));
  }

  /// Lets the user call the tensor so too, unless the name is taken.
  void add_alias(const std::string& tensor, const std::string& alias) {
    if (new_name(alias) == alias)
      add({.op_type = "Identity", .inputs = {tensor}, .outputs = {alias}},
          {[](Builder&, const Values& inputs) { return inputs; }});
  }

  void add_output(const std::string& tensor) {
    const Layer& output = *ir_.graph.outputs().at(graph_.outputs.size());
    add_alias(tensor, output.name());
    graph_.outputs.push_back({output.name(), {output.input(0).element()}});
  }

 private:
  frontend::Graph& graph_;
  frontend::IrModel& ir_;
  UniqueNames names_;
};

void add_opset_nodes(const std::shared_ptr<const xml::Net>& net, const Graph& graph, NodeList& nodes) {
  std::vector<std::vector<std::string>> tensors(net->layers.size());
  auto input = graph.inputs().begin();
  for (const std::size_t place : xml::reading_order(net->layers)) {
    const xml::NetLayer& layer = net->layers[place];
    frontend::Node node{
        .name = layer.name,
        .op_type = layer.type,
        .opset = parse_number<std::int64_t>(layer.version.substr(layer.version.rfind('t') + 1)).value_or(1)};
    for (const xml::NetPort& port : layer.inputs)
      node.inputs.push_back(tensors[port.source->layer].at(port.source->port));
    if (layer.type == "Result") {
      nodes.add_output(node.inputs.at(0));
    } else if (layer.type == "Parameter") {
      tensors[place] = {(*input++)->name()};
    } else {
      for (const xml::NetPort& port : layer.outputs)
        node.outputs.push_back(nodes.new_name(port.names.empty() ? layer.name : port.names.front()));
      tensors[place] = node.outputs;
      nodes.add(std::move(node), {[net, &layer](Builder& b, const Values& inputs) {
                  return xml::read_opset_layer(b, layer, inputs,
                                               {.read_foreign = read_foreign, .has_declared_sizes = false});
                }});
    }
    for (std::size_t port = 0; port < tensors[place].size(); ++port) {
      for (const std::string& name : layer.outputs[port].names) nodes.add_alias(tensors[place][port], name);
    }
  }
}

/// A classic layer's padding and sizes have been worked out for the shapes in the file, so only the batch may change.
Values repeat_classic_layer(Builder& b, const Layer& layer, const Values& inputs) {
  if (const auto* constant = layer.as<Constant>()) return {b.constant(constant->value)};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Shape shape = inputs[index].shape();
    const Shape& written = layer.input(index).shape();
    if (!shape.empty() && !written.empty()) shape.front() = written.front();
    if (!shape.may_equal(written) || (written.is_static() && !shape.is_static())) {
      throw Error("a classic IR is for its own sizes alone, and only its batch can change",
                  "convert the original model instead");
    }
  }
  return b.emit_all(layer.op(), inputs);
}

void add_classic_nodes(const Graph& graph, NodeList& nodes) {
  std::unordered_map<Value, std::string, Value::Hash> tensors;
  for (const Layer* input : graph.inputs()) tensors[input->output()] = input->name();
  for (const Layer& layer : graph) {
    if (layer.is<Input, Output>()) continue;
    frontend::Node node{.name = layer.name(), .op_type = std::string(layer.op().name()), .opset = 1};
    for (const Value input : layer.inputs()) node.inputs.push_back(tensors.at(input));
    for (const Value output : layer.outputs()) {
      node.outputs.push_back(tensors[output] =
                                 nodes.new_name(output.name().empty() ? layer.name() + "/part" : output.name()));
    }
    nodes.add(std::move(node),
              {[&layer](Builder& b, const Values& inputs) { return repeat_classic_layer(b, layer, inputs); }});
  }
  for (const Layer* output : graph.outputs()) nodes.add_output(tensors.at(output->input(0)));
}

}  // namespace

Graph read_any_ir(const xml::Net& net, ConstantEvaluator& folding) {
  return xml::read_ir(net, {&folding, read_foreign});
}

Graph read_any_ir(const std::string& xml_path) {
  ConstantFolding folding(ConstantFolding::Policy::annotate);
  return read_any_ir(xml::read_net(xml_path), folding);
}

frontend::Model ir_as_model(const std::string& xml_path) {
  const auto net = std::make_shared<const xml::Net>(xml::read_net(xml_path));
  ConstantFolding folding(ConstantFolding::Policy::annotate);
  const auto ir = std::make_shared<frontend::IrModel>(frontend::IrModel{read_any_ir(*net, folding)});
  frontend::Model model{.graph = {.name = net->name},
                        .files = {xml_path, xml::weights_path(xml_path)},
                        .warnings = reading_warnings(*net),
                        .ir = ir};
  NodeList nodes(model, *ir);
  if (net->is_classic()) {
    add_classic_nodes(ir->graph, nodes);
  } else {
    add_opset_nodes(net, ir->graph, nodes);
  }
  return model;
}

std::vector<Problem> reading_warnings(const xml::Net& net) {
  if (!net.has_statistics) return {};
  return {{.cause = "the file's INT8 statistics are ignored, so the result computes in floats",
           .remedy = "for 8-bit inference, quantise the result with NNCF"}};
}

}  // namespace onnx2ir
