#include "converter/input_spec.hpp"

#include <algorithm>
#include <array>

#include "converter/edit/syntax.hpp"
#include "ir/text.hpp"
#include "ir/xml/net_attributes.hpp"

namespace onnx2ir {
namespace {

std::optional<std::int64_t> parse_size(std::string_view word) {
  if (word.empty() || word == "?") return std::nullopt;
  const std::int64_t size = xml::parse_integer(word, "a size");
  require(size >= -1, "size {} is negative", size);
  return size == -1 ? std::nullopt : std::optional(size);
}

void add_dimension(std::string_view word, InputSpec& spec) {
  const std::size_t dots = word.find("..");
  const std::optional<std::int64_t> least = parse_size(word.substr(0, dots));
  const std::optional<std::int64_t> most = dots == std::string_view::npos ? least : parse_size(word.substr(dots + 2));
  require(!least || !most || *least <= *most, "the range {} is empty", quote(word));
  const bool is_fixed = least && least == most;
  const auto text = [](std::optional<std::int64_t> bound) { return bound ? std::to_string(*bound) : ""; };
  spec.shape->push_back(is_fixed ? Dim(*least) : Dim::unknown_size());
  spec.bounds.push_back(is_fixed || (!least && !most) ? "" : text(least) + ".." + text(most));
}

void set_shape(std::string_view text, InputSpec& spec) {
  spec.shape.emplace();
  for (const std::string_view word : syntax::words(text)) add_dimension(word, spec);
  require(spec.shape->size() <= kMaxRank, "rank {} exceeds the limit of {}", spec.shape->size(), kMaxRank);
}

ElementType parse_type(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kLongForms{
      {{"bfloat", "bf"}, {"float", "f"}, {"fp", "f"}, {"uint", "u"}, {"int", "i"}}};
  std::string name = lower_case(text);
  for (const auto& [long_form, short_form] : kLongForms) {
    if (name.starts_with(long_form)) name.replace(0, long_form.size(), short_form);
  }
  const std::optional<ElementType> type = parse_element_type(name == "bool" ? "boolean" : name);
  require(type && *type != ElementType::undefined, "{} is not a type such as f32, i64, u8 or boolean", quote(text));
  return *type;
}

std::vector<std::string> parse_value(std::string_view text) {
  const std::vector<std::string_view> words = syntax::words(syntax::take_group(text, "[(").value_or(text));
  require(!words.empty(), "no value follows '->'");
  return {words.begin(), words.end()};
}

InputSpec parse_spec(std::string_view text) {
  InputSpec spec;
  if (const auto value = syntax::take_after_arrow(text)) spec.value = parse_value(*value);
  std::optional<std::string_view> type = syntax::take_group(text, "{");
  if (const auto shape = syntax::take_group(text, text.starts_with('(') ? "(" : "[")) set_shape(*shape, spec);
  if (!type) type = syntax::take_group(text, "{");
  if (type) spec.element = parse_type(*type);
  spec.name = text;
  return spec;
}

}  // namespace

std::vector<InputSpec> parse_input_specs(std::string_view text) {
  std::vector<InputSpec> specs;
  for (const std::string_view item : syntax::items(text)) {
    specs.push_back(parse_spec(item));
    require(specs.back().name.empty() == specs.front().name.empty(), "name all the inputs or none");
  }
  return specs;
}

std::vector<InputSpec> parse_input_shapes(std::string_view text) {
  std::vector<InputSpec> specs = parse_input_specs(text);
  for (const InputSpec& spec : specs) {
    require(spec.name.empty() && spec.shape && !spec.element && !spec.value,
            "{} is not of the form [1,3,224,224],[1,10]", quote(text));
  }
  return specs;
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
      throw Error("the model has no input " + quote(spec.name), syntax::closest_matches(spec.name, names));
    }
    inputs[name - names.begin()].type.shape = spec.shape;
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
    flag += (flag.empty() ? "" : ",") + input->name() + example;
  }
  if (found.empty()) return std::nullopt;
  return Problem{.cause = "input " + found,
                 .remedy = fmt::format("add --input {}, with the sizes that you need", syntax::shell_word(flag))};
}

std::optional<Problem> dynamic_input_problem(const Graph& graph) {
  std::optional<Problem> problem = dynamic_inputs(graph);
  if (problem) problem->cause.insert(0, "IR v7 needs static shapes, but ");
  return problem;
}

}  // namespace onnx2ir
