#include "mapping/extension.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/layers/extension.hpp"
#include "mapping/sequence.hpp"

namespace onnx2ir::mapping {
namespace {

constexpr std::string_view kUseLibrary = "define it as a function with --op-library";

bool is_xml_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  const auto may_follow = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '.' || c == '-'; };
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, may_follow);
}

std::string text_of(const frontend::Attribute& attribute) {
  const auto* value = &attribute.value;
  if (const auto* text = std::get_if<std::string>(value)) return *text;
  if (const auto* integer = std::get_if<std::int64_t>(value)) return fmt::to_string(*integer);
  if (const auto* number = std::get_if<float>(value)) return fmt::to_string(*number);
  if (const auto* integers = std::get_if<Ints>(value)) return fmt::to_string(fmt::join(*integers, ","));
  if (const auto* numbers = std::get_if<std::vector<float>>(value)) return fmt::to_string(fmt::join(*numbers, ","));
  const auto* words = std::get_if<std::vector<std::string>>(value);
  const auto has_comma = [](const std::string& word) { return word.find(',') != std::string::npos; };
  if (words != nullptr && std::ranges::none_of(*words, has_comma)) return fmt::to_string(fmt::join(*words, ","));
  throw Error(fmt::format("attribute {} cannot be written as the text of an extension layer", quote(attribute.name)),
              std::string(kUseLibrary));
}

TensorType declared_type(const OnnxNode& node, std::size_t index, bool trust_sizes) {
  const frontend::ValueInfo* info = node.declared_output(index);
  if (info == nullptr || info->is_sequence || info->type.element == ElementType::undefined || !info->type.shape) {
    throw Error(fmt::format("the operator is unknown, and the model declares no tensor type and rank for its output {}",
                            quote(node.source().outputs[index])),
                fmt::format("add them to the graph's value_info, or {}", kUseLibrary));
  }
  return trust_sizes ? info->type : TensorType{info->type.element, Shape::unknown(info->type.shape->size())};
}

}  // namespace

Values extension(Builder& b, const OnnxNode& node, bool trust_sizes) {
  Extension layer{node.source().op_type};
  for (const frontend::Attribute& attribute : node.source().attributes) {
    require(is_xml_name(attribute.name), "attribute {} has a name that XML does not allow", quote(attribute.name));
    const bool is_new = std::ranges::count(layer.attributes, attribute.name, &Extension::Attribute::name) == 0;
    require(is_new, "attribute {} is given twice", quote(attribute.name));
    layer.attributes.push_back({attribute.name, text_of(attribute)});
  }
  // Ports go by position, so only the last ones can be left out.
  std::size_t output_count = node.output_count();
  while (output_count > 0 && !node.has_output(output_count - 1)) --output_count;
  for (std::size_t index = 0; index < output_count; ++index) {
    layer.outputs.push_back(declared_type(node, index, trust_sizes));
  }
  Values inputs;
  for (std::size_t index = 0; index < node.input_count(); ++index) inputs.push_back(node.optional_input(index));
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  if (!std::ranges::all_of(inputs, [](Value input) { return input && is_tensor(input); })) {
    throw Error("an extension layer cannot skip an input or take a sequence", std::string(kUseLibrary));
  }
  node.warn("it is written as an extension layer", "OpenVINO needs an extension that defines it to load the IR");
  return b.emit_all(std::move(layer), inputs);
}

}  // namespace onnx2ir::mapping
