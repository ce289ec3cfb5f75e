#include "tools/inspect/inspect.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/ranges.h>
#include "ir/xml/net.hpp"
#include "support/path.hpp"

namespace onnx2ir {
namespace {

std::string type_text(const frontend::ValueInfo& port) {
  if (!port.unsupported.empty()) return port.unsupported;
  std::string text = port.type.element == ElementType::undefined ? "?" : std::string(to_string(port.type.element));
  if (const std::optional<Shape>& shape = port.type.shape) {
    text += '[';
    for (std::size_t axis = 0; axis < shape->size(); ++axis) {
      const bool is_named =
          !(*shape)[axis].is_static() && axis < port.dim_names.size() && !port.dim_names[axis].empty();
      text += (axis > 0 ? "," : "") + (is_named ? port.dim_names[axis] : to_string((*shape)[axis]));
    }
    text += ']';
  }
  return (port.is_optional ? "optional " : "") + ((port.is_sequence ? "sequence of " : "") + text);
}

std::size_t weight_bytes(const frontend::Graph& graph) {
  std::size_t total = 0;
  const auto count = [&total](const auto& holder) {
    if (const auto* tensor = std::get_if<Tensor>(&holder.value)) total += tensor->byte_size();
  };
  for_each_graph(graph, [&count](const frontend::Graph& part) {
    std::ranges::for_each(part.initializers, count);
    for (const frontend::Node& node : part.nodes) std::ranges::for_each(node.attributes, count);
  });
  return total;
}

Inspection inspect_onnx(const frontend::Model& model) {
  Inspection result{"ONNX", model.ir_version, model.producer};
  for (const auto& [domain, version] : model.opsets) {
    result.opsets.push_back(fmt::format("{} {}", domain.empty() ? "ai.onnx" : domain, version));
  }
  for (const frontend::ValueInfo& port : model.graph.inputs) result.inputs.emplace_back(port.name, type_text(port));
  for (const frontend::ValueInfo& port : model.graph.outputs) result.outputs.emplace_back(port.name, type_text(port));
  result.operators = tally_operators(model.graph);
  result.weight_bytes = weight_bytes(model.graph);
  result.metadata = model.metadata;
  return result;
}

void count_layers(const std::vector<xml::NetLayer>& layers, Tally& tally, std::set<std::string>& opsets) {
  for (const xml::NetLayer& layer : layers) {
    ++tally[layer.type];
    if (!layer.version.empty()) opsets.insert(layer.version);
    for (const xml::NetBody& body : layer.bodies) count_layers(body.layers, tally, opsets);
  }
}

Inspection::Port named_port(const std::vector<std::string>& names, const std::string& otherwise,
                            const xml::NetPort& port) {
  return {names.empty() ? otherwise : names.front(), type_text({{}, port.type})};
}

/// Goes by the document alone, so that layers which the reader lacks do not matter.
void list_ports(const xml::Net& net, Inspection& result) {
  std::vector<const xml::NetLayer*> in_order(net.layers.size());
  std::set<const xml::NetPort*> read;
  for (const xml::NetLayer& layer : net.layers) {
    in_order.at(layer.place) = &layer;
    for (const xml::NetPort& port : layer.inputs) {
      if (port.source) read.insert(&net.layers[port.source->layer].outputs[port.source->port]);
    }
  }
  for (const xml::NetLayer* layer : in_order) {
    if (layer->type == "Input" || layer->type == "Parameter") {
      result.inputs.push_back(named_port(layer->output().names, layer->name, layer->output()));
    } else if (layer->type == "Result" && layer->input().source) {
      const xml::NetLayer& producer = net.layers[layer->input().source->layer];
      const xml::NetPort& port = producer.outputs[layer->input().source->port];
      result.outputs.push_back(
          named_port(layer->output_names.empty() ? port.names : layer->output_names, producer.name, port));
    }
    for (std::size_t index = 0; net.is_classic() && layer->type != "Input" && index < layer->outputs.size(); ++index) {
      const std::string name = layer->outputs.size() == 1 ? layer->name : fmt::format("{}.{}", layer->name, index);
      if (!read.contains(&layer->outputs[index])) result.outputs.push_back(named_port({}, name, layer->outputs[index]));
    }
  }
}

Inspection inspect_ir(const std::string& path) {
  const xml::Net net = xml::read_net(path);
  Inspection result{"IR", net.version};
  std::set<std::string> opsets;
  count_layers(net.layers, result.operators, opsets);
  result.opsets.assign(opsets.begin(), opsets.end());
  std::ranges::stable_sort(result.opsets, {}, &std::string::size);
  list_ports(net, result);
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(to_path(xml::weights_path(path)), missing);
  result.weight_bytes = missing ? 0 : size;
  for (const auto& [keys, value] : net.info) result.metadata.emplace_back(fmt::to_string(fmt::join(keys, "/")), value);
  return result;
}

}  // namespace

Inspection inspect_model(const ModelSource& source) {
  const std::optional<frontend::Model> model = source.load_if_onnx();
  return model ? inspect_onnx(*model) : inspect_ir(source.path);
}

}  // namespace onnx2ir
