#include "converter/input_spec.hpp"

#include <algorithm>

#include "ir/text.hpp"
#include "ir/xml/net_attributes.hpp"

namespace onnx2ir {
namespace {

Shape parse_shape(std::string_view text) {
  Shape shape;
  while (!(text = text.substr(std::min(text.find_first_not_of(", "), text.size()))).empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(", "));
    const std::int64_t size = word == "?" ? -1 : xml::parse_integer(word, "a size");
    require(size >= -1, "size {} is negative", size);
    shape.push_back(size == -1 ? Dim::unknown_size() : size);
    text.remove_prefix(word.size());
  }
  return shape;
}

}  // namespace

std::vector<InputSpec> parse_input_specs(std::string_view text) {
  std::vector<InputSpec> specs;
  while (!text.empty()) {
    const std::size_t open = text.find('[');
    const std::size_t close = text.find(']');
    require(open < close && close != std::string_view::npos, "{} is not of the form name[1,3,224,224]", quote(text));
    specs.push_back({std::string(text.substr(0, open)), parse_shape(text.substr(open + 1, close - open - 1))});
    text.remove_prefix(std::min(text.find_first_not_of(", ", close + 1), text.size()));
  }
  return specs;
}

void apply_input_specs(const std::vector<InputSpec>& specs, frontend::Model& model) {
  std::vector<frontend::ValueInfo>& inputs = model.graph.inputs;
  for (std::size_t index = 0; index < specs.size(); ++index) {
    const InputSpec& spec = specs[index];
    const auto input = spec.name.empty() ? inputs.begin() + static_cast<std::ptrdiff_t>(std::min(index, inputs.size()))
                                         : std::ranges::find(inputs, spec.name, &frontend::ValueInfo::name);
    require(input != inputs.end(), "the model has no input {}", quote(spec.name));
    input->type.shape = spec.shape;
  }
}

std::optional<Problem> dynamic_input_problem(const Graph& graph) {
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
  return Problem{.cause = "IR v7 needs static shapes, but input " + found,
                 .remedy = fmt::format("add --input \"{}\", with the sizes that you need", flag)};
}

}  // namespace onnx2ir
