#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "ir/layers/basic.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/xml/opset/bodies.hpp"
#include "ir/xml/opset/forms.hpp"
#include "ir/xml/write.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

/// How ports spell an element type: FP32, I64, BOOL.
std::string precision(ElementType type) {
  if (type == ElementType::boolean) return "BOOL";
  std::string name(to_string(type));
  for (char& letter : name) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  if (name.front() == 'F' && bit_width(type) >= 16) name.insert(1, "P");
  return name;
}

std::string shape_text(const Shape& shape, const std::vector<std::string>& bounds) {
  std::vector<std::string> sizes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_bounded = axis < bounds.size() && !bounds[axis].empty() && !shape[axis].is_static();
    sizes.push_back(is_bounded ? bounds[axis] : to_string(shape[axis]));
  }
  return attribute_text(sizes);
}

/// In a list of tensor names a comma separates, unless a backslash precedes it.
std::string listed_name(std::string_view name) {
  std::string listed;
  for (const char letter : name) {
    if (letter == ',') listed += '\\';
    listed += letter;
  }
  return listed;
}

/// The input that the value is, or the first output that reads it. Else null.
const Layer* port_of(Value value) {
  if (value.producer().is<Input>()) return &value.producer();
  const auto use = std::ranges::find_if(value.uses(), [](const Use& one) { return one.layer->is<Output>(); });
  return use == value.uses().end() ? nullptr : use->layer;
}

/// OpenVINO reads an output's layout from the port that computes it.
std::string layout_of(Value value) {
  const Layer* port = port_of(value);
  if (port == nullptr) return {};
  return port->is<Input>() ? port->as<Input>()->layout : port->as<Output>()->layout;
}

/// On any other layer, the mark `precise` would keep OpenVINO 2024 and 2025 from narrowing i64 or f64, as they must.
bool computes_with_singles(const Layer& layer) {
  const ElementType result = layer.output().element();
  if (result == ElementType::i64 || result == ElementType::f64) return false;
  return result == ElementType::f32 || std::ranges::count(layer.inputs(), ElementType::f32, &Value::element) > 0;
}

struct PortId {
  std::size_t layer;
  std::size_t port;
};

/// Writes the <layers> and <edges> of one graph.
class GraphWriter {
 public:
  GraphWriter(const Graph& graph, XmlWriter& xml, BinLayout& bin, bool is_main)
      : graph_(graph), xml_(xml), bin_(bin), is_main_(is_main) {
    for (const Layer* input : graph.inputs()) port_names_.insert(input->name());
    for (const Layer* output : graph.outputs()) port_names_.insert(output->name());
  }

  /// IR v10 knows an input by its layer's name, and an output by that of the layer before it.
  void name_layers_after_ports() {
    for (const Layer* input : graph_.inputs()) reserved_names_.emplace(input, layer_names_.take(input->name()));
    for (const Layer* output : graph_.outputs()) {
      const Layer* producer = &output->input(0).producer();
      if (!reserved_names_.contains(producer)) reserved_names_.emplace(producer, layer_names_.take(output->name()));
    }
  }

  BodyIds write() {
    BodyIds ids;
    first_output_.reserve(graph_.size());
    layer_names_.reserve(graph_.size());
    // Readers take the inputs and outputs in the order of the file.
    xml_.open("layers");
    for (const Layer* input : graph_.inputs()) {
      ids.inputs.push_back(next_id_);
      write_parameter(*input);
    }
    for (const Layer& layer : graph_) write_inner(layer);
    for (const Layer* output : graph_.outputs()) ids.outputs.push_back(write_result(*output));
    xml_.close();
    write_edges();
    return ids;
  }

 private:
  struct Source {
    PortId id;
    TensorType type;
  };

  void write_inner(const Layer& layer) {
    if (layer.as<Input>() != nullptr || layer.as<Output>() != nullptr) return;
    if (const auto* constant = layer.as<Constant>()) {
      first_output_[&layer] = write_constant(constant->value, name_of(layer, "Const"), tensor_names(layer.output())).id;
    } else {
      Form form = opset_form(layer.op(), layer.inputs());
      if (layer.is_precise() && computes_with_singles(layer)) form.hints.emplace_back("precise");
      write_operation(layer, form);
    }
  }

  void write_parameter(const Layer& layer) {
    const Value value = layer.output();
    const std::string shape = shape_text(graph_.given_sizes.resolve(value.shape()), layer.as<Input>()->bounds);
    write_operation(layer, {"Parameter", 1, {{"shape", shape}, {"element_type", to_string(value.element())}}});
  }

  /// Returns the layer's id.
  std::size_t write_result(const Layer& layer) {
    const std::size_t id = open_layer(layer_names_.take(layer.name() + "/result"), "Result", 1);
    if (is_main_) xml_.attribute("output_names", names_of_port(layer));
    write_inputs(id, {source_of(layer.input(0))}, layer.as<Output>()->layout);
    xml_.close();
    return id;
  }

  Source write_constant(const Tensor& tensor, const std::string& name, const std::string& names = {}) {
    Source source{{open_layer(name, "Const", 1), 0}, tensor.type()};
    xml_.open("data").attribute("element_type", to_string(tensor.element()));
    xml_.attribute("shape", attribute_text(tensor.shape()));
    xml_.attribute("offset", bin_.place(tensor)).attribute("size", tensor.byte_size()).close();
    xml_.open("output");
    write_port(0, source.type, names);
    xml_.close();
    xml_.close();
    return source;
  }

  void write_operation(const Layer& layer, const Form& form) {
    std::vector<Source> sources;
    sources.reserve(layer.inputs().size());
    if (form.inputs) {
      for (const auto& [value, constant] : *form.inputs) {
        sources.push_back(constant ? write_constant(*constant, made_up_name("Const")) : source_of(value));
      }
    } else {
      for (const Value input : layer.inputs()) sources.push_back(source_of(input));
    }
    const std::size_t id = open_layer(name_of(layer, form.type), form.type, form.opset);
    first_output_[&layer] = {id, sources.size()};
    if (!form.attributes.empty()) xml_.open("data").attributes(form.attributes).close();
    write_hints(form.hints);
    write_inputs(id, sources);
    xml_.open("output");
    for (std::size_t index = 0; index < layer.output_count(); ++index) {
      const Value output = layer.output(index);
      write_port(sources.size() + index, output.type(), tensor_names(output), layout_of(output));
    }
    xml_.close();
    write_bodies(original(layer.op()), sources.size());
    xml_.close();
  }

  std::string made_up_name(std::string_view type) {
    return layer_names_.take(std::string(type) + '_' + std::to_string(next_id_));
  }

  std::string name_of(const Layer& layer, std::string_view type) {
    if (const auto reserved = reserved_names_.find(&layer); reserved != reserved_names_.end()) return reserved->second;
    return layer.name().empty() ? made_up_name(type) : layer_names_.take(layer.name());
  }

  std::size_t open_layer(const std::string& name, std::string_view type, int opset) {
    const std::size_t id = next_id_++;
    xml_.open("layer").attribute("id", id);
    xml_.attribute("name", name);
    xml_.attribute("type", type);
    xml_.attribute("version", opset == Form::kExtension ? "extension" : "opset" + std::to_string(opset));
    return id;
  }

  void write_hints(const std::vector<std::string_view>& hints) {
    if (hints.empty()) return;
    xml_.open("rt_info");
    for (const std::string_view hint : hints)
      xml_.open("attribute").attribute("name", hint).attribute("version", 0).close();
    xml_.close();
  }

  Source source_of(Value value) const {
    const PortId first = first_output_.at(&value.producer());
    return {{first.layer, first.port + value.index()}, value.type()};
  }

  void write_inputs(std::size_t id, const std::vector<Source>& sources, const std::string& layout = {}) {
    if (sources.empty()) return;
    xml_.open("input");
    for (std::size_t port = 0; port < sources.size(); ++port) {
      write_port(port, sources[port].type, {}, layout);
      edges_.emplace_back(sources[port].id, PortId{id, port});
    }
    xml_.close();
  }

  void write_port(std::size_t id, const TensorType& type, const std::string& names, const std::string& layout = {}) {
    xml_.open("port").attribute("id", id).attribute("precision", precision(type.element));
    if (!names.empty()) xml_.attribute("names", names);
    if (type.shape && graph_.given_sizes.empty()) {
      xml_.dims(*type.shape);
    } else if (type.shape) {
      xml_.dims(graph_.given_sizes.resolve(*type.shape));
    }
    if (!layout.empty()) {
      xml_.open("rt_info")
          .open("attribute")
          .attributes({{"name", "layout"}, {"version", 0}, {"layout", layout}})
          .close();
      xml_.close();
    }
    xml_.close();
  }

  /// It has one name, so that `get_any_name` gives that, unless it comes from an IR that had more.
  std::string names_of_port(const Layer& port) const {
    std::string names = listed_name(port.name());
    for (const std::string& alias : port.is<Input>() ? port.as<Input>()->aliases : port.as<Output>()->aliases) {
      if (!port_names_.contains(alias)) names += ',' + listed_name(alias);
    }
    return names;
  }

  std::string tensor_names(Value value) const {
    if (!is_main_) return {};
    if (const Layer* port = port_of(value)) return names_of_port(*port);
    std::string names;
    const auto add = [&](const std::string& name) {
      if (name.empty() || name.ends_with('\\') || port_names_.contains(name)) return;
      names += (names.empty() ? "" : ",") + listed_name(name);
    };
    if (value.constant() == nullptr) {
      add(value.name());
      std::ranges::for_each(value.aliases(), add);
    }
    return names;
  }

  void write_edges() {
    xml_.open("edges");
    for (const auto& [from, to] : edges_) {
      xml_.open("edge").attribute("from-layer", from.layer).attribute("from-port", from.port);
      xml_.attribute("to-layer", to.layer).attribute("to-port", to.port).close();
    }
    xml_.close();
  }

  void write_bodies(const Op& op, std::size_t input_count) {
    write_opset_bodies(op, input_count, xml_, [this](std::string_view tag, const Graph& body) {
      xml_.open(tag);
      BodyIds ids = GraphWriter(body, xml_, bin_, false).write();
      xml_.close();
      return ids;
    });
  }

  const Graph& graph_;
  XmlWriter& xml_;
  BinLayout& bin_;
  bool is_main_;
  std::size_t next_id_ = 0;
  std::unordered_set<std::string_view> port_names_;
  UniqueNames layer_names_;
  std::unordered_map<const Layer*, std::string> reserved_names_;
  std::unordered_map<const Layer*, PortId> first_output_;
  std::deque<std::pair<PortId, PortId>> edges_;
};

}  // namespace

void write_opset(const Graph& graph, int ir_version, XmlWriter& xml, BinLayout& bin) {
  xml.open("net").attribute("name", graph.name).attribute("version", ir_version);
  GraphWriter writer(graph, xml, bin, true);
  if (ir_version == 10) writer.name_layers_after_ports();
  writer.write();
  write_model_info(graph, xml);
  xml.close();
}

}  // namespace onnx2ir::xml
