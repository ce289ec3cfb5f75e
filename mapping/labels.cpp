#include "mapping/labels.hpp"
#include "frontends/onnx/cut.hpp"
#include "frontends/onnx/limits.hpp"
#include "mapping/apply.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::mapping {
namespace {

using frontend::Attribute;
using frontend::Node;
using ClassNames = std::vector<std::string>;

template <class T>
const T* attribute(const Node& node, std::string_view name) {
  const Attribute* found = frontend::find_named(node.attributes, name);
  return found != nullptr ? std::get_if<T>(&found->value) : nullptr;
}

bool is_ml(const Node& node, std::string_view op) { return node.domain == "ai.onnx.ml" && node.op_type == op; }

/// Whether the result holds elements of the first input, unchanged.
bool passes_labels_on(const Node& node) {
  constexpr std::int64_t kString = 8;
  constexpr auto kMovers =
      std::to_array<std::string_view>({"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather"});
  if (node.inputs.empty() || !node.domain.empty()) return !node.inputs.empty() && is_ml(node, "ArrayFeatureExtractor");
  const auto* to = attribute<std::int64_t>(node, "to");
  return std::ranges::count(kMovers, node.op_type) > 0 || (node.op_type == "Cast" && to != nullptr && *to == kString);
}

void make_identity(Node& node) { node = {node.name, "Identity", "", kNewestOpset, node.inputs, node.outputs}; }

std::optional<ClassNames> unzip(Node& zip) {
  ClassNames labels;
  if (const auto* names = attribute<ClassNames>(zip, "classlabels_strings")) labels = *names;
  if (const auto* numbers = attribute<Ints>(zip, "classlabels_int64s")) {
    for (const std::int64_t number : *numbers) labels.push_back(std::to_string(number));
  }
  make_identity(zip);
  return labels;
}

/// An encoder's default comes after its other labels.
std::optional<ClassNames> number_encoder(Node& node) {
  const bool is_mapper = is_ml(node, "CategoryMapper");
  const auto* names = attribute<ClassNames>(node, is_mapper ? "cats_strings" : "values_strings");
  if (names == nullptr) return std::nullopt;
  ClassNames labels = *names;
  const auto* fallback = attribute<std::string>(node, "default_string");
  Attributes numbered{{"values_int64s", index_range(0, labels.size())}, {"default_int64", std::ssize(labels)}};
  labels.push_back(fallback != nullptr ? *fallback : "_Unused");
  for (const Attribute& keys : node.attributes) {
    if (keys.name.starts_with("keys_") || keys.name == "cats_int64s")
      numbered.push_back({"keys" + keys.name.substr(4), keys.value});
  }
  node = {node.name, "LabelEncoder", node.domain, 2, node.inputs, node.outputs, std::move(numbered)};
  return labels;
}

std::optional<ClassNames> number_classes(Node& node) {
  const auto* names = attribute<ClassNames>(node, "classlabels_strings");
  if (names == nullptr || !node.op_type.ends_with("Classifier")) return std::nullopt;
  ClassNames labels = *names;
  std::erase_if(node.attributes, [](const Attribute& one) { return one.name.starts_with("classlabels_"); });
  node.attributes.push_back({is_ml(node, "TreeEnsembleClassifier") ? "classlabels_int64s" : "classlabels_ints",
                             index_range(0, labels.size())});
  return labels;
}

std::optional<ClassNames> number_table(frontend::Initializer& table) {
  const auto* texts = std::get_if<frontend::Unsupported>(&table.value);
  if (texts == nullptr || texts->list.empty()) return std::nullopt;
  ClassNames labels = texts->list;
  table.value = Tensor::list(index_range(0, labels.size()));
  return labels;
}

std::size_t reader_count(const frontend::Graph& graph, const std::string& name) {
  auto count = static_cast<std::size_t>(std::ranges::count(graph.outputs, name, &frontend::ValueInfo::name));
  for (const Node& node : graph.nodes) count += std::ranges::count(names_read(node), name);
  return count;
}

/// Follows a tensor back to where its labels are listed, and puts indices there. Nothing else may read the strings.
std::optional<ClassNames> number_labels(frontend::Graph& graph, const std::string& name, std::size_t depth = 0) {
  if (depth > frontend::kMaxNesting || reader_count(graph, name) != 1) return std::nullopt;
  if (frontend::Initializer* table = frontend::find_named(graph.initializers, name)) return number_table(*table);
  const auto node = std::ranges::find_if(
      graph.nodes, [&name](const Node& one) { return !one.outputs.empty() && one.outputs[0] == name; });
  if (node == graph.nodes.end()) return std::nullopt;
  if (is_ml(*node, "ZipMap")) return unzip(*node);
  if (is_ml(*node, "LabelEncoder") || is_ml(*node, "CategoryMapper")) return number_encoder(*node);
  if (!passes_labels_on(*node)) return node->domain == "ai.onnx.ml" ? number_classes(*node) : std::nullopt;
  std::optional<ClassNames> labels = number_labels(graph, node->inputs[0], depth + 1);
  if (labels && node->op_type == "Cast") make_identity(*node);
  return labels;
}

}  // namespace

std::optional<NumericOutputs> with_numeric_outputs(const frontend::Model& model) {
  const auto is_odd = [](const frontend::ValueInfo& output) { return !output.unsupported.empty(); };
  if (std::ranges::none_of(model.graph.outputs, is_odd)) return std::nullopt;
  NumericOutputs result{model};
  for (frontend::ValueInfo& output : result.model.graph.outputs) {
    const std::optional<ClassNames> labels =
        is_odd(output) ? number_labels(result.model.graph, output.name) : std::nullopt;
    if (!labels) continue;
    for (std::size_t index = 0; index < labels->size(); ++index) {
      result.labels.push_back({{"labels", output.name, std::to_string(index)}, (*labels)[index]});
    }
    result.warnings.push_back(
        {.cause = fmt::format("output {} is {}, so the IR gives {}", quote(output.name), output.unsupported,
                              output.is_sequence ? "a tensor with a column for each label" : "each label's index"),
         .remedy = "find the labels in the IR's rt_info, under 'labels'"});
    output = {output.name};
  }
  return result;
}

}  // namespace onnx2ir::mapping
