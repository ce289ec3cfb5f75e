#include "converter/edit/edits.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/edit/syntax.hpp"
#include "ir/text.hpp"
#include "ir/xml/net_attributes.hpp"

namespace onnx2ir {
namespace {

double finite_number(std::string_view word) {
  const double value = syntax::number(word);
  require(std::fabs(value) <= highest_value(ElementType::f32), "{} is not a finite number", quote(word));
  return value;
}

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
                syntax::closest_matches(given, known));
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

std::vector<InputSpec> parse_frozen_inputs(std::string_view text) {
  std::vector<InputSpec> specs = parse_input_specs(text);
  for (const InputSpec& spec : specs) {
    require(spec.value && !spec.name.empty(), "{} is not of the form name->value", quote(text));
  }
  return specs;
}

std::vector<std::string> parse_names(std::string_view text) {
  const std::vector<std::string_view> names = syntax::items(text);
  return {names.begin(), names.end()};
}

std::int64_t parse_count(std::string_view text) {
  const std::int64_t count = xml::parse_integer(text, "the value");
  require(count > 0, "must be at least 1");
  return count;
}

std::vector<ChannelValues> parse_mean_values(std::string_view text) {
  const bool is_bare = text.find_first_of("[(") == std::string_view::npos;
  std::vector<ChannelValues> lists;
  for (std::string_view item : is_bare ? std::vector{text} : syntax::items(text)) {
    const std::optional<std::string_view> numbers = is_bare ? std::exchange(item, {}) : syntax::take_group(item, "[(");
    ChannelValues& list = lists.emplace_back(ChannelValues{std::string(item)});
    for (const std::string_view word : syntax::words(numbers.value_or(""))) list.values.push_back(finite_number(word));
    require(!list.values.empty(), "{} is not of the form name[1,2,3]", quote(text));
    require(list.name.empty() == lists.front().name.empty(), "name all the inputs or none");
  }
  return lists;
}

std::vector<ChannelValues> parse_scale_values(std::string_view text) {
  std::vector<ChannelValues> lists = parse_mean_values(text);
  for (const ChannelValues& list : lists) {
    for (const double value : list.values) require(std::isnormal(static_cast<float>(value)), "cannot divide by 0");
  }
  return lists;
}

double parse_scale(std::string_view text) {
  const std::vector<ChannelValues> lists = parse_scale_values(text);
  require(lists.size() == 1 && lists.front().name.empty() && lists.front().values.size() == 1,
          "must be one number; --scale_values takes more");
  return lists.front().values.front();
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

}  // namespace onnx2ir
