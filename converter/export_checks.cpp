#include "converter/export_checks.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/reshaping.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

constexpr std::string_view kTracerRemedy =
    "PyTorch's tracer freezes a Python 'if' on the branch that it saw; if the model has one, use torch.where instead";

/// The names whose values, and not only their shapes or types, decide the node's result.
std::vector<std::string> values_read(const frontend::Node& node) {
  std::vector<std::string> names = names_read(node);
  if (!node.domain.empty()) return names;
  if (node.op_type == "Shape" || node.op_type == "Size" || node.op_type == "EyeLike") names.clear();
  if (node.op_type == "CastLike" && !names.empty()) names.resize(1);
  return names;
}

void check_unused_inputs(const frontend::Graph& graph, std::vector<Problem>& warnings) {
  const std::vector<std::string> outputs = names_of(graph.outputs);
  const std::vector<bool> needed = nodes_behind(graph, outputs);
  std::unordered_set<std::string> unused;
  for (const frontend::ValueInfo& input : graph.inputs) unused.insert(input.name);
  for (const std::string& name : outputs) unused.erase(name);
  for (std::size_t index = 0; index < needed.size() && !unused.empty(); ++index) {
    if (!needed[index]) continue;
    for (const std::string& name : names_read(graph.nodes[index])) unused.erase(name);
  }
  for (const frontend::ValueInfo& input : graph.inputs) {
    if (!unused.contains(input.name)) continue;
    warnings.push_back({.cause = fmt::format("input {} is unused: no output depends on it", quote(input.name)),
                        .remedy = std::string(kTracerRemedy)});
  }
}

void check_constant_outputs(const frontend::Graph& graph, std::vector<Problem>& warnings) {
  std::unordered_set<std::string_view> varying;
  for (const frontend::ValueInfo& input : graph.inputs) varying.insert(input.name);
  for (const frontend::Node& node : graph.nodes) {
    const auto varies = [&varying](const std::string& name) { return varying.contains(name); };
    if (node.op_type.starts_with("Random") || std::ranges::any_of(values_read(node), varies)) {
      varying.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  for (const frontend::ValueInfo& output : graph.outputs) {
    if (graph.inputs.empty() || varying.contains(output.name)) continue;
    warnings.push_back({.cause = fmt::format("output {} does not depend on any input's values", quote(output.name)),
                        .remedy = std::string(kTracerRemedy)});
  }
}

/// The input whose dynamic batch this Reshape takes for a fixed number, or null.
const Layer* input_with_baked_batch(const Layer& reshape, const Graph& graph) {
  const std::optional<Shape>& from = reshape.input(0).type().shape;
  const std::optional<Shape>& to = reshape.output().type().shape;
  if (!from || !to || from->size() < 2 || to->empty() || from->front().is_static()) return nullptr;
  const Dim& batch = from->front();
  if (graph.given_sizes.resolve(batch).is_static()) return nullptr;
  if (!(to->is_static() || to->front() == 1) || std::ranges::count(*to, batch) > 0) return nullptr;
  const auto input = std::ranges::find_if(graph.inputs(), [&batch](const Layer* layer) {
    const std::optional<Shape>& shape = layer->output().type().shape;
    return shape && shape->size() >= 2 && shape->front() == batch;
  });
  return input == graph.inputs().end() ? nullptr : *input;
}

bool has_non_finite_weights(const Layer& layer) {
  if (!layer.traits().has_weights && layer.as<ScaleShift>() == nullptr) return false;
  return std::ranges::any_of(layer.inputs(), [](Value input) {
    const Tensor* tensor = input.constant();
    if (tensor == nullptr || tensor->element() != ElementType::f32 || tensor->size() > kSmallConstant) return false;
    return !survey({*tensor}).front().is_finite;
  });
}

/// Each such node rounds on a grid that its own input spans. One value that the last bit tips to the other level
/// changes the next grid, and within a few layers all levels are drawn anew.
void check_dynamic_quantization(const frontend::Graph& graph, std::vector<Problem>& warnings) {
  constexpr std::size_t kHarmlessCount = 3;
  std::size_t count = 0;
  for_each_graph(graph, [&count](const frontend::Graph& part) {
    count += std::ranges::count_if(
        part.nodes, [](const frontend::Node& node) { return node.op_type.starts_with("DynamicQuantize"); });
  });
  if (count <= kHarmlessCount) return;
  warnings.push_back({.cause = fmt::format("{} nodes quantise dynamically, which magnifies rounding: results differ "
                                           "between runtimes by about as much as they do from the float model's",
                                           count),
                      .remedy = "for repeatable results, convert the float model with --compress-weights int8"});
}

/// The phase of a nearly empty frequency bin is decided by rounding. Exporters write it as Atan(imaginary / real).
void check_spectral_phase(const frontend::Graph& graph, std::vector<Problem>& warnings) {
  constexpr auto kPassesSpectrumOn = std::to_array<std::string_view>(
      {"Add", "Cast", "Div", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"});
  std::unordered_set<std::string_view> spectra;
  const auto is_spectrum = [&spectra](const std::string& name) { return spectra.contains(name); };
  for (const frontend::Node& node : graph.nodes) {
    const bool reads_spectrum = !spectra.empty() && std::ranges::any_of(node.inputs, is_spectrum);
    if (reads_spectrum && node.op_type == "Atan") {
      warnings.push_back(
          {.cause = fmt::format("{} takes the phase of a spectrum, which rounding decides where a bin is "
                                "nearly empty: what is computed from it differs between runtimes",
                                describe(node))});
      return;
    }
    if (node.op_type == "STFT" || node.op_type == "DFT" ||
        (reads_spectrum && std::ranges::count(kPassesSpectrumOn, node.op_type) > 0))
      spectra.insert(node.outputs.begin(), node.outputs.end());
  }
}

}  // namespace

std::vector<Problem> check_nodes(const frontend::Graph& graph) {
  std::vector<Problem> warnings;
  check_unused_inputs(graph, warnings);
  check_constant_outputs(graph, warnings);
  check_dynamic_quantization(graph, warnings);
  check_spectral_phase(graph, warnings);
  return warnings;
}

void check_layers(const Graph& graph, std::vector<Problem>& warnings) {
  for_each_layer(graph, [&](const Layer& layer) {
    if (has_non_finite_weights(layer)) warnings.push_back(non_finite_weights(layer));
    // Flatten works its shape out, whatever that comes to.
    const bool may_be_baked = layer.is<Reshape>() && !(layer.origin() && layer.origin()->op.starts_with("Flatten-"));
    const Layer* input = may_be_baked ? input_with_baked_batch(layer, graph) : nullptr;
    if (input == nullptr) return;
    warnings.push_back(
        problem_at(layer,
                   fmt::format("a batch size is baked into its shape {}, though input {} has a dynamic batch",
                               layer.output().shape(), quote(input->name())),
                   "fix the size with --batch, which repairs the shape where it can, or export with "
                   "x.reshape(x.shape[0], ...)"));
  });
}

std::vector<WeightWatch> watch_computed_weights(Graph& graph) {
  std::vector<WeightWatch> watches;
  std::unordered_map<const Storage*, std::shared_ptr<const WatchedWeights>> shared;
  for (Layer& layer : graph) {
    const auto* constant = layer.as<Constant>();
    if (constant == nullptr || constant->value.element() != ElementType::f32) continue;
    const Tensor tensor = constant->value;
    const auto uses = layer.output().uses();
    const auto reader = std::ranges::find_if(uses, is_weight_input);
    if (tensor.storage()->pending_steps() == 0 || reader == uses.end()) continue;
    auto& weights = shared[tensor.storage().get()];
    if (!weights) weights = std::make_shared<WatchedWeights>(tensor.storage());
    const Tensor watched(tensor.element(), tensor.shape(), weights);
    Graph::set_op(layer, Constant{watched});
    layer.output().refine(Facts::of(watched));
    watches.push_back({weights, non_finite_weights(*reader->layer)});
  }
  return watches;
}

}  // namespace onnx2ir
