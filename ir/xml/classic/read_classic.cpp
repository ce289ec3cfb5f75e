#include "ir/xml/classic/read_classic.hpp"

#include <algorithm>
#include <map>

#include "ir/layers/state.hpp"
#include "ir/xml/classic/layer_reader.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

bool is_input(const NetLayer& layer) { return lower_case(layer.type) == "input"; }

/// Two such layers with one id make a variable: one without an input reads it, and one without an output writes it.
bool is_memory(const NetLayer& layer) { return lower_case(layer.type) == "memory"; }

std::string tensor_name(const NetLayer& layer, std::size_t port) {
  return layer.outputs.size() == 1 ? layer.name : fmt::format("{}.{}", layer.name, port);
}

void check_sizes(const NetLayer& layer, const std::vector<NetPort>& ports) {
  for (const NetPort& port : ports) {
    const Shape& shape = *port.type.shape;
    if (!shape.is_static() || shape.element_count() == 0) {
      fail("{}: port {} has shape {}, but the classic IR has positive sizes only", layer.label(), port.id, shape);
    }
  }
}

/// Notes the layers of each unknown type.
void survey(const std::vector<NetLayer>& layers, std::map<std::string, std::vector<const NetLayer*>>& unknown) {
  for (const NetLayer& layer : layers) {
    check_sizes(layer, layer.inputs);
    check_sizes(layer, layer.outputs);
    const bool known = is_input(layer) || is_memory(layer) || lower_case(layer.type) == "const" ||
                       classic::find_reading(layer.type) != nullptr;
    if (!known) unknown[layer.type].push_back(&layer);
    for (const NetBody& body : layer.bodies) survey(body.layers, unknown);
  }
}

/// Reports every unknown type at once.
void check_layers(const Net& net) {
  std::map<std::string, std::vector<const NetLayer*>> unknown;
  survey(net.layers, unknown);
  std::string list;
  for (const auto& [type, layers] : unknown) {
    list += (list.empty() ? "" : ", ") + layers.front()->label();
    if (layers.size() > 1) list += fmt::format(" and {} more of its type", layers.size() - 1);
  }
  require(unknown.empty(), "unsupported {}: {}", unknown.size() == 1 ? "type of layer" : "types of layers", list);
}

Value add_input(Graph& graph, const NetLayer& layer) {
  if (layer.outputs.size() != 1 || !layer.inputs.empty()) fail("{}: needs one output and no input", layer.label());
  TensorType type = layer.output().type;
  if (type.element == ElementType::undefined) fail("{}: its precision is missing or not supported", layer.label());
  if (is_float(type.element)) type.element = ElementType::f32;
  return graph.add_input(layer.name, std::move(type));
}

Value subtract_means(Builder& b, Value x, const Tensors& means) {
  require(x.rank() >= 2 && x.dim(1) == std::ssize(means), "<pre-process> has {} for an input of shape {}",
          counted(means.size(), "channel"), x.shape());
  Values planes;
  for (const Tensor& mean : means) {
    Ints shape = x.shape().part(1, x.rank()).to_ints();
    std::fill_n(shape.begin(), mean.rank() == 0 ? shape.size() : 1, 1);
    require(static_cast<std::int64_t>(mean.size()) == element_count(shape), "a mean image does not suit {}", x.shape());
    planes.push_back(b.cast(b.constant(mean.reshaped(std::move(shape))), ElementType::f32));
  }
  return b.sub(b.cast(x, ElementType::f32), b.unsqueeze(b.concat(std::move(planes)), {0}));
}

/// Means without a name belong to the first image.
void apply_means(Builder& b, const Net& net, const NetMeans& means, std::vector<Values>& values) {
  const auto find = [&net](const auto& suits) {
    return std::ranges::find_if(net.layers,
                                [&suits](const NetLayer& layer) { return is_input(layer) && suits(layer); });
  };
  auto input = find([&means](const NetLayer& layer) {
    return means.input.empty() ? layer.output().type.shape->size() == 4 : layer.name == means.input;
  });
  if (input == net.layers.end() && means.input.empty()) input = find([](const NetLayer&) { return true; });
  require(input != net.layers.end(), "<pre-process> refers to {}, which is not an input", quote(means.input));
  Value& value = values[input - net.layers.begin()].front();
  b.set_name(input->name + "/mean");
  value = subtract_means(b, value, means.channels);
}

/// Reads all layers, with the Memory layers that read before them and those that write after them.
void read_with_memory(Builder& b, const Net& net, std::vector<Values>& values) {
  std::map<std::string, Variable> variables;
  for (std::size_t place = 0; place < net.layers.size(); ++place) {
    const NetLayer& layer = net.layers[place];
    if (!is_memory(layer)) continue;
    values[place] = {Value()};
    if (!layer.inputs.empty()) continue;
    const Variable variable{layer.text("id"), {ElementType::f32, layer.output().type.shape}};
    b.set_name(layer.name);
    values[place] = {read_from_zeros(b, variables[variable.id] = variable)};
  }
  classic::read_layers(b, net.layers, net.version, std::vector<Values>(net.layers.size()), values);
  for (std::size_t place = 0; place < net.layers.size(); ++place) {
    const NetLayer& layer = net.layers[place];
    if (!is_memory(layer) || layer.inputs.empty()) continue;
    require(layer.outputs.empty() && variables.contains(layer.text("id")),
            "{}: has an output, or no layer reads what it writes", layer.label());
    const Variable& variable = variables.at(layer.text("id"));
    const NetSource source = *layer.input().source;
    b.set_name(layer.name);
    b.emit(Assign{variable},
           {b.reshape(b.cast(values[source.layer].at(source.port), ElementType::f32), variable.type.shape->to_ints())});
    values[place].clear();
  }
}

/// The ports that no edge leaves, in the order of the file; but an input that nothing reads comes last.
std::vector<NetSource> open_ports(const std::vector<NetLayer>& layers) {
  std::vector<std::vector<bool>> consumed;
  for (const NetLayer& layer : layers) {
    consumed.emplace_back(layer.outputs.size());
    for (const NetPort& port : layer.inputs) consumed[port.source->layer][port.source->port] = true;
  }
  std::vector<NetSource> ports;
  for (std::size_t place = 0; place < layers.size(); ++place) {
    for (std::size_t port = 0; port < consumed[place].size(); ++port) {
      if (!consumed[place][port]) ports.push_back({place, port});
    }
  }
  std::ranges::sort(ports, {}, [&layers](const NetSource& source) {
    return std::tuple(is_input(layers[source.layer]), layers[source.layer].place, source.port);
  });
  return ports;
}

}  // namespace

Graph read_classic(const Net& net) {
  check_layers(net);
  Graph graph;
  std::vector<Values> values(net.layers.size());
  for (std::size_t place = 0; place < net.layers.size(); ++place) {
    if (is_input(net.layers[place])) values[place] = {add_input(graph, net.layers[place])};
  }
  Builder b(graph);
  for (const NetMeans& means : net.means) {
    if (!means.channels.empty()) apply_means(b, net, means, values);
  }
  read_with_memory(b, net, values);

  for (const auto [place, port] : open_ports(net.layers)) {
    const Value value = values[place][port];
    const std::string name = tensor_name(net.layers[place], port);
    b.set_name(name);
    graph.add_output(name, b.cast(value, classic::working_type(value.element())));
  }
  for (std::size_t place = 0; place < net.layers.size(); ++place) {
    for (std::size_t port = 0; port < values[place].size(); ++port) {
      if (values[place][port].name().empty()) values[place][port].set_name(tensor_name(net.layers[place], port));
    }
  }
  return graph;
}

Values read_back(Builder& b, const ClassicLayer& layer, Values inputs) {
  NetLayer written;
  written.type = layer.type;
  for (const Attribute& attribute : layer.attributes) written.add(attribute.name, attribute.text);
  for (const Value input : inputs) written.inputs.push_back({.type = input.type()});
  for (const TensorType& type : layer.outputs) written.outputs.push_back({.type = type});
  for (const auto& [name, tensor] : layer.blobs)
    written.blobs.push_back({std::string(name), tensor.element(), tensor.storage()});
  std::vector<Values> outputs(1);
  classic::read_layers(b, {std::move(written)}, ClassicLayer::kIrVersion, {std::move(inputs)}, outputs);
  return outputs.front();
}

}  // namespace onnx2ir::xml
