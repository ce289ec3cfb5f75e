#include "converter/edit/edit_onnx.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "converter/edit/batch.hpp"
#include "converter/edit/trial_import.hpp"
#include "frontends/onnx/cut.hpp"
#include "ir/layers/state.hpp"
#include "mapping/ir_model.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using frontend::find_named;
using frontend::Side;
using frontend::ValueInfo;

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
    spec.name = names.aliases[spec.name] = resolve_tensor(graph, spec.name, Side::input);
    require(seen.insert(spec.name).second, "--input lists tensor {} twice", quote(spec.name));
  }
  return specs;
}

// Cutting

/// The type of an inner tensor: what the nodes before it give, with the file's own note filling the gaps.
TensorType inner_type(const frontend::Graph& graph, const TrialImport& trial, const InputSpec& spec) {
  TensorType type;
  if (const Value value = trial.find(spec.name)) type = value.type();
  if (const Tensor* constant = trial.constant(spec.name)) type = constant->type();
  const ValueInfo* noted = find_named(graph.value_info, spec.name);
  if (noted != nullptr && !type.is_static() && (!trial.is_complete() || !type.shape)) type = noted->type;
  if (type.element == ElementType::undefined) type.element = spec.element.value_or(ElementType::f32);
  if (!type.shape && !spec.shape && !spec.value) {
    throw Error(fmt::format("the shape of tensor {} is not known", quote(spec.name)),
                fmt::format("give it, as in --input {}", shell_word(spec.name + "[1,3,224,224]")));
  }
  return type;
}

/// Makes inputs of the inner tensors among the specs, and returns their names.
std::vector<std::string> cut_inputs(const std::vector<InputSpec>& specs, frontend::Model& model) {
  frontend::Graph& graph = model.graph;
  std::vector<ValueInfo> added;
  std::optional<TrialImport> trial;
  for (const InputSpec& spec : specs) {
    if (find_named(graph.inputs, spec.name) != nullptr) continue;
    if (!trial) trial.emplace(model);
    added.push_back({spec.name, inner_type(graph, *trial, spec)});
  }
  for (const ValueInfo& input : added) cut_before(input, graph);
  return names_of(added);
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
  if (lower_case(word) == "false") return 0;
  const std::optional<double> number = parse_number<double>(word);
  require(number.has_value(), "{} is not a number", quote(word));
  return *number;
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
    integers.push_back(parse_number<std::int64_t>(word).value_or(Tensor::scalar(element, value).int_at(0)));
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

void note_open_axes(const ValueInfo& declared, const ValueInfo& given, PortEdits& ports) {
  if (!given.type.shape) return;
  const Shape& sizes = *given.type.shape;
  const Shape before = declared.type.shape.value_or(Shape::unknown(sizes.size()));
  const auto is_changed_batch = [&](std::size_t axis) {
    const auto& change = ports.batch_change;
    return change && change->axes.contains(given.name) && change->axes.at(given.name) == axis;
  };
  for (std::size_t axis = 0; axis < sizes.size() && sizes.size() == before.size(); ++axis) {
    if (!before[axis].is_static() && sizes[axis].is_static() && !is_changed_batch(axis)) {
      ports.inputs[given.name].open_axes.push_back(axis);
    }
  }
}

}  // namespace

PortEdits edit_onnx(const Edits& edits, frontend::Model& model) {
  frontend::Graph& graph = model.graph;
  PortNames names;
  std::vector<InputSpec> specs = resolve_inputs(edits, graph, names);
  std::vector<std::string> outputs = edits.outputs;
  for (std::string& name : outputs) {
    const std::string tensor = resolve_tensor(graph, name, Side::output);
    names.aliases.emplace(std::exchange(name, tensor), tensor);
  }
  if (!outputs.empty()) cut_after(outputs, graph);
  const std::vector<std::string> cut = cut_inputs(specs, model);
  std::vector<std::string> listed(specs.size());
  std::ranges::transform(specs, listed.begin(), &InputSpec::name);
  if (!cut.empty() || !outputs.empty()) {
    require(!model.ir || !has_state(model.ir->graph), "a stateful IR cannot be cut");
    drop_leftovers(listed, graph);
  }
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
  if (model.ir) assume_layouts(model.ir->graph, ports);
  for (const InputSpec& spec : specs) {
    PortEdits::Port& port = ports.inputs[spec.name];
    port.bounds = spec.bounds;
    port.element = spec.element;
    port.is_cut = std::ranges::count(cut, spec.name) > 0;
  }
  const std::vector<ValueInfo> declared = graph.inputs;
  reshape_inputs(specs, edits.batch, ports, model);
  for (std::size_t index = 0; index < declared.size(); ++index) {
    note_open_axes(declared[index], graph.inputs[index], ports);
  }
  return ports;
}

void apply_input_specs(const std::vector<InputSpec>& specs, frontend::Model& model) {
  std::vector<frontend::ValueInfo>& inputs = model.graph.inputs;
  std::vector<std::string_view> names;
  names.reserve(inputs.size());
  for (const frontend::ValueInfo& input : inputs) names.emplace_back(input.name);
  for (std::size_t index = 0; index < specs.size(); ++index) {
    const InputSpec& spec = specs[index];
    require(spec.shape && !spec.element && !spec.value, "give input {} a shape and nothing else", quote(spec.name));
    require(index < inputs.size(), "there are more shapes than the model's {}", counted(inputs.size(), "input"));
    const auto name = std::ranges::find(names, spec.name.empty() ? names[index] : spec.name);
    if (name == names.end()) {
      throw Error("the model has no input " + quote(spec.name), closest_matches(spec.name, names));
    }
    inputs[name - names.begin()].type.shape = spec.shape;
  }
}

}  // namespace onnx2ir
