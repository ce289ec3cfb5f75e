#include "ir/xml/read_opset.hpp"

#include <algorithm>
#include <map>

#include <numeric>
#include "ir/layers/basic.hpp"
#include "ir/xml/opset/forms.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

/// "3" is a size; "?", "-1" and a range such as "1..8" are unknown.
Dim parse_dim(std::string_view text) {
  if (text == "?" || text == "-1" || text.find("..") != std::string_view::npos) return Dim::unknown_size();
  const std::int64_t size = parse_integer(text, "shape");
  require(size >= 0, "the shape has a size of {}", size);
  return size;
}

/// Of a tensor's names, the one that its layer bears too, else the first, else the layer's.
const std::string& preferred_name(const NetLayer& layer, const std::vector<std::string>& names) {
  return names.empty() || std::ranges::find(names, layer.name) != names.end() ? layer.name : names.front();
}

std::vector<std::string> without(std::vector<std::string> names, const std::string& name) {
  std::erase(names, name);
  return names;
}

/// A range of sizes, by axis, or nothing if the Parameter has none.
std::vector<std::string> bounds_of(const NetLayer& parameter) {
  std::vector<std::string> bounds = parameter.words("shape");
  for (std::string& size : bounds) {
    if (size.find("..") == std::string::npos || size == "...") size.clear();
  }
  return std::ranges::all_of(bounds, &std::string::empty) ? std::vector<std::string>() : bounds;
}

/// A port without <dim>s may be a scalar or of unknown rank, so it says nothing.
void check_port(const NetPort& port, Value value) {
  const Shape& written = *port.type.shape;
  if (written.empty() || !value.type().shape || value.shape().may_equal(written)) return;
  fail("output port {} has shape {}, but the inputs give {}", port.id, written, value.shape());
}

Values outputs_of(Builder& b, const NetLayer& layer, const std::vector<Values>& values, const Reading& reading) {
  Values inputs;
  for (const NetPort& port : layer.inputs) {
    const Values& source = values[port.source->layer];
    require(port.source->port < source.size() && static_cast<bool>(source[port.source->port]),
            "reads an output of another layer that is not supported");
    inputs.push_back(source[port.source->port]);
  }
  if (layer.type == "Result") {
    require(inputs.size() == 1, "needs one input, but has {}", inputs.size());
    return inputs;
  }
  b.set_name(layer.name);
  Values outputs = read_opset_layer(b, layer, inputs, reading);
  for (std::size_t index = 0; index < std::min(outputs.size(), layer.outputs.size()); ++index) {
    const Value value = outputs[index];
    const NetPort& port = layer.outputs[index];
    if (!value) continue;
    if (reading.has_declared_sizes) check_port(port, value);
    if (!port.names.empty()) value.add_name(preferred_name(layer, port.names));
    for (const std::string& name : port.names) {
      if (name != preferred_name(layer, port.names)) value.add_name(name);
    }
  }
  return outputs;
}

/// Several Results may read one port, which then lists a name for each.
class OutputNames {
 public:
  explicit OutputNames(const std::vector<NetLayer>& layers) : layers_(layers) {}

  std::string of(const NetLayer& result) {
    if (!result.output_names.empty()) return preferred_name(result, result.output_names);
    const NetSource source = *result.input().source;
    const NetLayer& producer = layers_[source.layer];
    const std::vector<std::string>& names = producer.outputs[source.port].names;
    if (std::ranges::find(names, result.name) != names.end()) return result.name;
    // IR v10 knew an output by the layer before it.
    if (names.empty())
      return producer.outputs.size() == 1 ? producer.name : fmt::format("{}.{}", producer.name, source.port);
    return names[taken_[{source.layer, source.port}]++ % names.size()];
  }

 private:
  const std::vector<NetLayer>& layers_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> taken_;
};

}  // namespace

TensorType parameter_type(const NetLayer& parameter) {
  TensorType type = parameter.output().type;
  if (parameter.has("element_type")) {
    type.element = parse_element_type(lower_case(parameter.text("element_type"))).value_or(type.element);
  }
  require(type.element != ElementType::undefined, "element type {} is not supported",
          quote(parameter.text("element_type", "")));
  const std::vector<std::string> sizes = parameter.words("shape");
  if (sizes == std::vector<std::string>{"..."}) return {type.element, std::nullopt};
  if (sizes.empty()) return type;
  require(sizes.size() <= kMaxRank, "the shape has more than {} axes", kMaxRank);
  type.shape = Shape();
  for (const std::string& size : sizes) type.shape->push_back(parse_dim(size));
  type.shape->element_count();  // Throws on overflow.
  return type;
}

Values read_opset_layer(Builder& b, const NetLayer& layer, const Values& inputs, const Reading& reading) {
  b.keep_precision(layer.is_precise);
  if (layer.type == "Const") return {b.constant(layer.blob("custom").tensor(layer.output().type.shape->to_ints()))};
  if (layer.type == "TensorIterator") return read_tensor_iterator(b, layer, inputs, reading);
  if (layer.type == "Loop") return read_loop(b, layer, inputs, reading);
  if (layer.type == "If") return read_if(b, layer, inputs, reading);
  const bool may_be_foreign = reading.read_foreign != nullptr && layer.version != "extension";
  const Values outputs = may_be_foreign ? reading.read_foreign(b, layer, inputs) : Values();
  return outputs.empty() ? read_opset_operation(b, layer, inputs) : outputs;
}

std::vector<std::size_t> reading_order(const std::vector<NetLayer>& layers) {
  std::vector<std::size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&layers](std::size_t place) { return layers[place].type != "Assign"; });
  return order;
}

void read_opset_layers(Builder& b, const std::vector<NetLayer>& layers, std::vector<Values>& values,
                       const Reading& reading) {
  for (const std::size_t place : reading_order(layers)) {
    const NetLayer& layer = layers[place];
    try {
      if (layer.type != "Parameter") values[place] = outputs_of(b, layer, values, reading);
      require(layer.type != "Parameter" || !values[place].empty(), "the port map gives it no value");
    } catch (const Error& error) {
      throw error.within(layer.label());
    }
  }
}

Graph read_opset_net(const Net& net, const Reading& reading) {
  Graph graph;
  std::vector<Values> values(net.layers.size());
  for (std::size_t place = 0; place < net.layers.size(); ++place) {
    const NetLayer& layer = net.layers[place];
    if (layer.type != "Parameter") continue;
    try {
      const NetPort& port = layer.output();
      const std::string& name = preferred_name(layer, port.names);
      values[place] = {graph.add_input(name, parameter_type(layer))};
      Graph::set_op(*graph.inputs().back(), Input{bounds_of(layer), port.layout, without(port.names, name)});
    } catch (const Error& error) {
      throw error.within(layer.label());
    }
  }
  Builder b(graph, reading.folding);
  read_opset_layers(b, net.layers, values, reading);
  OutputNames names(net.layers);
  for (std::size_t place = 0; place < net.layers.size(); ++place) {
    const NetLayer& result = net.layers[place];
    if (result.type != "Result") continue;
    const NetSource source = *result.input().source;
    const NetPort& port = net.layers[source.layer].outputs[source.port];
    const std::string name = names.of(result);
    graph.add_output(name, values[place].front());
    const std::string& layout = result.input().layout.empty() ? port.layout : result.input().layout;
    Graph::set_op(*graph.outputs().back(),
                  Output{layout, without(result.output_names.empty() ? port.names : result.output_names, name)});
  }
  return graph;
}

}  // namespace onnx2ir::xml
