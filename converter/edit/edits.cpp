#include "converter/edit/edits.hpp"

#include <algorithm>
#include <set>

#include <ranges>
#include "ir/layers/basic.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

/// Finds the tensors that the items of one flag are about.
class PortFinder {
 public:
  PortFinder(const Edits& edits, const PortNames& names, PortEdits& ports)
      : names_(names), ports_(ports), listed_(listed_inputs(edits)) {}

  template <class Item, class Apply>
  void for_each(std::string_view flag, const std::vector<Item>& items, const Apply& apply) {
    constexpr bool kWithOutputs = std::is_same_v<Item, LayoutSpec>;
    std::set<const PortEdits::Port*> seen;
    for (std::size_t index = 0; index < items.size(); ++index) {
      const Item& item = items[index];
      try {
        PortEdits::Port& port = item.name.empty() ? by_place(index, items.size()) : by_name(item.name, kWithOutputs);
        require(seen.insert(&port).second, "{} is listed twice", quote(item.name));
        apply(item, port);
      } catch (const Error& error) {
        throw error.within(std::string(flag));
      }
    }
  }

 private:
  static std::size_t listed_inputs(const Edits& edits) {
    return std::ranges::count_if(edits.inputs, [](const InputSpec& spec) { return !spec.value; });
  }

  PortEdits::Port& by_place(std::size_t index, std::size_t count) {
    if (count > names_.inputs.size() || (count != names_.inputs.size() && count != listed_)) {
      throw Error(fmt::format("it has {}, but the model has {}", counted(count, "item"),
                              counted(names_.inputs.size(), "input")),
                  "put its input's name before each");
    }
    return ports_.inputs[names_.inputs[index]];
  }

  PortEdits::Port& by_name(const std::string& given, bool with_outputs) {
    const auto alias = names_.aliases.find(given);
    const std::string& name = alias != names_.aliases.end() ? alias->second : given;
    if (std::ranges::count(names_.inputs, name) > 0) return ports_.inputs[name];
    if (with_outputs && std::ranges::count(names_.outputs, name) > 0) return ports_.outputs[name];
    std::vector<std::string_view> known(names_.inputs.begin(), names_.inputs.end());
    if (with_outputs) known.insert(known.end(), names_.outputs.begin(), names_.outputs.end());
    throw Error(fmt::format("the model has no input {}{}", with_outputs ? "or output " : "", quote(given)),
                closest_matches(given, known));
  }

  const PortNames& names_;
  PortEdits& ports_;
  std::size_t listed_;
};

}  // namespace

bool Edits::changes_nodes() const {
  return !inputs.empty() || !input_shapes.empty() || !frozen_inputs.empty() || !outputs.empty() || batch;
}

void Edits::check() const {
  require(layouts.empty() || (source_layouts.empty() && target_layouts.empty()),
          "--layout cannot go with --source_layout or --target_layout");
  require(!scale || scale_values.empty(), "--scale cannot go with --scale_values");
  if (input_shapes.empty() || inputs.empty()) return;
  const auto has_shape = [](const InputSpec& spec) { return spec.shape && !spec.value; };
  require(std::ranges::none_of(inputs, has_shape), "shapes are given in both --input and --input_shape");
  const auto open = std::ranges::count_if(inputs, [](const InputSpec& spec) { return !spec.value; });
  require(input_shapes.size() == inputs.size() || std::ssize(input_shapes) == open,
          "--input has {}, but --input_shape has {}", counted(inputs.size(), "name"),
          counted(input_shapes.size(), "shape"));
}

PortEdits gather_port_edits(const Edits& edits, const PortNames& names) {
  using Port = PortEdits::Port;
  PortEdits ports{.reverse_channels = edits.reverse_input_channels, .scale = edits.scale};
  PortFinder finder(edits, names, ports);
  finder.for_each("--layout", edits.layouts, [](const LayoutSpec& spec, Port& port) {
    port.source_layout = spec.source;
    port.target_layout = spec.target;
  });
  finder.for_each("--source_layout", edits.source_layouts,
                  [](const LayoutSpec& spec, Port& port) { port.source_layout = spec.source; });
  finder.for_each("--target_layout", edits.target_layouts,
                  [](const LayoutSpec& spec, Port& port) { port.target_layout = spec.source; });
  finder.for_each("--mean_values", edits.mean_values,
                  [](const ChannelValues& list, Port& port) { port.mean = list.values; });
  finder.for_each("--scale_values", edits.scale_values,
                  [](const ChannelValues& list, Port& port) { port.scale = list.values; });
  return ports;
}

PortEdits edits_for_ir(const Edits& edits, const Graph& graph) {
  PortNames names;
  for (const Layer* input : graph.inputs()) names.inputs.push_back(input->name());
  for (const Layer* output : graph.outputs()) names.outputs.push_back(output->name());
  PortEdits ports = gather_port_edits(edits, names);
  assume_layouts(graph, ports);
  return ports;
}

void assume_layouts(const Graph& graph, PortEdits& ports) {
  for (const Layer* input : graph.inputs()) {
    const std::string_view text = input->as<Input>()->layout;
    if (text.size() < 3 || ports.inputs[input->name()].source_layout) continue;
    std::vector<std::string_view> words;
    for (const auto word : std::views::split(text.substr(1, text.size() - 2), ','))
      words.emplace_back(word.begin(), word.end());
    ports.inputs[input->name()].source_layout.emplace(words);
  }
}

std::optional<Problem> dynamic_inputs(const Graph& graph) {
  std::string found;
  std::string flag;
  for (const Layer* input : graph.inputs()) {
    const TensorType& type = input->output().type();
    if (type.is_static() || type.element == ElementType::undefined) continue;
    std::string example = to_string(type.shape.value_or(Shape::unknown(1)));
    std::ranges::replace(example, '?', '1');
    found += fmt::format("{}{} is {}", found.empty() ? "" : ", ", quote(input->name()), type);
    flag += (flag.empty() ? "" : ",") + escaped_name(input->name()) + example;
  }
  if (found.empty()) return std::nullopt;
  return Problem{.cause = "input " + found,
                 .remedy = fmt::format("add --input {}, with the sizes that you need", shell_word(flag))};
}

}  // namespace onnx2ir
