#include "converter/edit/cut.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "converter/edit/batch.hpp"
#include "converter/edit/probe.hpp"
#include "converter/edit/syntax.hpp"
#include "ir/text.hpp"

namespace onnx2ir {
namespace {

using frontend::Node;
using frontend::ValueInfo;

template <class Named>
auto find_named(Named& list, std::string_view name) {
  const auto found = std::ranges::find_if(list, [name](const auto& item) { return item.name == name; });
  return found == list.end() ? nullptr : &*found;
}

template <class Integer>
std::optional<Integer> whole_number(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Names

enum class Side : std::uint8_t { input, output };

std::vector<std::string_view> tensor_names(const frontend::Graph& graph) {
  std::vector<std::string_view> names;
  names.reserve(graph.inputs.size() + graph.initializers.size() + graph.nodes.size());
  for (const ValueInfo& input : graph.inputs) names.emplace_back(input.name);
  for (const frontend::Initializer& initializer : graph.initializers) names.emplace_back(initializer.name);
  for (const Node& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  return names;
}

/// The node of that name, or else the one that computes the tensor of that name.
const Node* find_node(const frontend::Graph& graph, std::string_view name) {
  const auto count = std::ranges::count(graph.nodes, name, &Node::name);
  if (name.empty()) return nullptr;
  if (count > 1) throw Error(fmt::format("{} nodes are called {}", count, quote(name)), "name a tensor instead");
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return count == 1 ? node.name == name : std::ranges::count(node.outputs, name) > 0;
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

const std::string& tensor_at(const Node& node, Side side, std::size_t port) {
  const std::vector<std::string>& names = side == Side::input ? node.inputs : node.outputs;
  require(port < names.size() && !names[port].empty(), "{} has no {} {}", frontend::describe(node),
          side == Side::input ? "input" : "output", port);
  return names[port];
}

/// A tensor's name stands for itself, a node's for its first tensor on this side, "node:1" for one of its outputs,
/// and "1:node" for one of its inputs.
std::string resolve(const frontend::Graph& graph, std::string_view name, Side side) {
  std::vector<std::string_view> known = tensor_names(graph);
  if (std::ranges::count(known, name) > 0) return std::string(name);
  if (const Node* node = find_node(graph, name)) return tensor_at(*node, side, 0);
  if (const std::size_t last = name.rfind(':'); last != std::string_view::npos) {
    const std::size_t first = name.find(':');
    if (const auto port = whole_number<std::size_t>(name.substr(last + 1))) {
      if (const Node* node = find_node(graph, name.substr(0, last))) return tensor_at(*node, Side::output, *port);
      if (port == 0 && find_named(graph.inputs, name.substr(0, last)) != nullptr) return std::string(name, 0, last);
    }
    if (const auto port = whole_number<std::size_t>(name.substr(0, first))) {
      if (const Node* node = find_node(graph, name.substr(first + 1))) return tensor_at(*node, Side::input, *port);
    }
  }
  for (const Node& node : graph.nodes) known.emplace_back(node.name);
  const bool is_path = side == Side::output && (name.ends_with(".xml") || name.ends_with('/'));
  throw Error(
      fmt::format("--{}: the model has no tensor or node {}", side == Side::input ? "input" : "output", quote(name)),
      is_path ? "say where to write with -o" : syntax::closest_matches(name, known));
}

/// The specs of all three flags, each under its tensor's name.
std::vector<InputSpec> resolve_inputs(const Edits& edits, const frontend::Graph& graph, PortNames& names) {
  std::vector<InputSpec> specs = edits.inputs;
  specs.resize(std::max(specs.size(), edits.input_shapes.size()));
  auto shape = edits.input_shapes.begin();
  for (InputSpec& spec : specs) {
    if (shape == edits.input_shapes.end() || (spec.value && edits.input_shapes.size() < specs.size())) continue;
    spec.shape = shape->shape;
    spec.bounds = shape++->bounds;
  }
  if (!specs.empty() && specs.front().name.empty()) {
    std::vector<std::string> open = names_of(graph.inputs);
    if (specs.size() < open.size()) {
      std::erase_if(open, [&](const std::string& name) { return find_named(edits.frozen_inputs, name) != nullptr; });
    }
    if (specs.size() != open.size()) {
      throw Error(fmt::format("{} cannot be matched with the model's {}", counted(specs.size(), "unnamed shape"),
                              counted(open.size(), "input")),
                  "name them, as in --input \"x[1,3,224,224]\"");
    }
    for (std::size_t index = 0; index < specs.size(); ++index) specs[index].name = open[index];
  }
  for (const InputSpec& frozen : edits.frozen_inputs) {
    InputSpec* listed = find_named(specs, frozen.name);
    (listed != nullptr ? *listed : specs.emplace_back(frozen)).value = frozen.value;
  }
  std::unordered_set<std::string> seen;
  for (InputSpec& spec : specs) {
    spec.name = names.aliases[spec.name] = resolve(graph, spec.name, Side::input);
    require(seen.insert(spec.name).second, "--input lists tensor {} twice", quote(spec.name));
  }
  return specs;
}

// Cutting

/// The type of an inner tensor: what the nodes before it give, with the file's own note filling the gaps.
TensorType inner_type(const frontend::Graph& graph, const Probe& probe, const InputSpec& spec) {
  TensorType type;
  if (const Value value = probe.find(spec.name)) type = value.type();
  if (const Tensor* constant = probe.constant(spec.name)) type = constant->type();
  const ValueInfo* noted = find_named(graph.value_info, spec.name);
  if (noted != nullptr && !type.is_static() && (!probe.is_complete() || !type.shape)) type = noted->type;
  if (type.element == ElementType::undefined) type.element = spec.element.value_or(ElementType::f32);
  if (!type.shape && !spec.shape && !spec.value) {
    throw Error(fmt::format("the shape of tensor {} is not known", quote(spec.name)),
                fmt::format("give it, as in --input {}", syntax::shell_word(spec.name + "[1,3,224,224]")));
  }
  return type;
}

/// Makes inputs of the inner tensors among the specs, and returns their names.
std::vector<std::string> cut_inputs(const std::vector<InputSpec>& specs, frontend::Model& model) {
  frontend::Graph& graph = model.graph;
  std::vector<ValueInfo> added;
  std::optional<Probe> probe;
  for (const InputSpec& spec : specs) {
    if (find_named(graph.inputs, spec.name) != nullptr) continue;
    if (!probe) probe.emplace(model);
    added.push_back({spec.name, inner_type(graph, *probe, spec)});
  }
  for (const ValueInfo& input : added) {
    std::erase_if(graph.initializers, [&input](const auto& initializer) { return initializer.name == input.name; });
    // The node may still be needed for its other outputs.
    for (Node& node : graph.nodes) std::ranges::replace(node.outputs, input.name, input.name + "/replaced");
    graph.inputs.push_back(input);
  }
  return names_of(added);
}

void cut_outputs(const std::vector<std::string>& wanted, frontend::Graph& graph, PortNames& names) {
  std::vector<ValueInfo> outputs;
  for (const std::string& given : wanted) {
    const std::string name = resolve(graph, given, Side::output);
    require(find_named(outputs, name) == nullptr, "--output lists tensor {} twice", quote(name));
    const ValueInfo* declared = find_named(graph.outputs, name);
    outputs.push_back(declared != nullptr ? *declared : ValueInfo{name});
    names.aliases.emplace(given, name);
  }
  graph.value_info.insert(graph.value_info.end(), graph.outputs.begin(), graph.outputs.end());
  graph.outputs = std::move(outputs);
}

/// Drops the nodes that a cut has left behind, and the inputs that only they read and the user did not ask for.
void drop_leftovers(const std::vector<InputSpec>& specs, frontend::Graph& graph) {
  const std::vector<std::string> outputs = names_of(graph.outputs);
  const std::vector<bool> needed = nodes_behind(graph, outputs);
  std::unordered_set<std::string> read(outputs.begin(), outputs.end());
  std::vector<Node> kept;
  for (std::size_t index = 0; index < needed.size(); ++index) {
    if (!needed[index]) continue;
    for (std::string& name : names_read(graph.nodes[index])) read.insert(std::move(name));
    kept.push_back(std::move(graph.nodes[index]));
  }
  graph.nodes = std::move(kept);
  std::erase_if(graph.inputs, [&](const ValueInfo& input) {
    return !read.contains(input.name) && find_named(specs, input.name) == nullptr;
  });
}

// Freezing

Ints frozen_shape(const InputSpec& spec, const TensorType& declared) {
  const auto count = static_cast<std::int64_t>(spec.value->size());
  Shape shape = spec.shape.value_or(declared.shape.value_or(count == 1 ? Shape() : Shape::unknown(1)));
  // The last open size takes up the values.
  std::int64_t rest = count;
  for (const Dim& dim : shape) rest /= dim.is_static() ? std::max<std::int64_t>(dim.value(), 1) : 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (!shape[axis].is_static()) shape[axis] = std::max<std::int64_t>(std::exchange(rest, 1), 1);
  }
  constexpr std::int64_t kMostRepeats = 1 << 24;
  const std::int64_t size = shape.element_count().value();
  require(size == count || (count == 1 && size <= kMostRepeats), "{} do not fill shape {}",
          counted(spec.value->size(), "value"), shape);
  return shape.to_ints();
}

double number_or_truth(const std::string& word) {
  if (lower_case(word) == "true") return 1;
  return lower_case(word) == "false" ? 0 : syntax::number(word);
}

Tensor frozen_tensor(const InputSpec& spec, const TensorType& declared) {
  const Ints shape = frozen_shape(spec, declared);
  const ElementType element = declared.element;
  require(element != ElementType::undefined, "it is not a tensor of numbers");
  std::vector<double> floats;
  Ints integers;
  for (const std::string& word : *spec.value) {
    const double value = number_or_truth(word);
    const bool in_range = value >= lowest_value(element) && value <= highest_value(element);
    const bool fits = is_float(element) ? in_range || !std::isfinite(value) : in_range && value == std::trunc(value);
    require(fits, "{} is not a value of type {}", quote(word), element);
    floats.push_back(value);
    integers.push_back(whole_number<std::int64_t>(word).value_or(Tensor::scalar(element, value).int_at(0)));
  }
  floats.resize(element_count(shape), double{floats.front()});
  integers.resize(floats.size(), std::int64_t{integers.front()});
  return is_float(element) ? Tensor::from_doubles(element, shape, floats) : Tensor::from_ints(element, shape, integers);
}

void freeze(const InputSpec& spec, frontend::Graph& graph) {
  const auto input = std::ranges::find(graph.inputs, spec.name, &ValueInfo::name);
  try {
    graph.initializers.push_back({spec.name, frozen_tensor(spec, input->type)});
  } catch (const Error& error) {
    throw error.within("cannot freeze " + quote(spec.name));
  }
  graph.inputs.erase(input);
}

void put_listed_inputs_first(const std::vector<InputSpec>& specs, frontend::Graph& graph) {
  std::ranges::stable_sort(graph.inputs, {}, [&specs](const ValueInfo& input) {
    return std::ranges::find(specs, input.name, &InputSpec::name);
  });
}

}  // namespace

PortEdits edit_model(const Edits& edits, frontend::Model& model) {
  frontend::Graph& graph = model.graph;
  PortNames names;
  std::vector<InputSpec> specs = resolve_inputs(edits, graph, names);
  if (!edits.outputs.empty()) cut_outputs(edits.outputs, graph, names);
  const std::vector<std::string> cut = cut_inputs(specs, model);
  if (!cut.empty() || !edits.outputs.empty()) drop_leftovers(specs, graph);
  for (const InputSpec& spec : specs) {
    if (spec.value) freeze(spec, graph);
  }
  std::erase_if(specs, [](const InputSpec& spec) { return spec.value.has_value(); });

  // Unnamed items go by the order of --input. The model's own order changes only if all its inputs are listed.
  const std::vector<ValueInfo> original_order = graph.inputs;
  put_listed_inputs_first(specs, graph);
  names.inputs = names_of(graph.inputs);
  names.outputs = names_of(graph.outputs);
  if (specs.size() < graph.inputs.size()) graph.inputs = original_order;

  PortEdits ports = gather_port_edits(edits, names);
  for (const InputSpec& spec : specs) {
    PortEdits::Port& port = ports.inputs[spec.name];
    port.bounds = spec.bounds;
    port.element = spec.element;
    port.is_cut = std::ranges::count(cut, spec.name) > 0;
  }
  reshape_inputs(specs, edits.batch, ports, model);
  return ports;
}

}  // namespace onnx2ir
