#include "converter/stateful/stateful.hpp"
#include <algorithm>
#include "converter/stateful/paged_attention.hpp"
#include "frontends/onnx/cut.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/state.hpp"
#include "mapping/import.hpp"

namespace onnx2ir {
namespace {

void require_input(frontend::Graph& graph, const char* name) {
  if (frontend::find_named(graph.inputs, name) == nullptr)
    graph.inputs.push_back({name, {ElementType::i64, Shape::unknown(2)}});
}

/// ONNX Runtime GenAI's builder derives the lengths from the attention mask, and leaves the positions to the operator.
void append_to_caches(frontend::Graph& graph) {
  for (frontend::Node& node : graph.nodes) {
    if (node.domain != "com.microsoft" || node.op_type != "GroupQueryAttention") continue;
    node.inputs.resize(std::max<std::size_t>(node.inputs.size(), 10));
    if (frontend::find_named(graph.inputs, node.inputs[3]) == nullptr) continue;
    require_input(graph, kAttentionMask);
    require_input(graph, kPositions);
    node.inputs[5] = kAttentionMask;
    node.inputs[6].clear();
    if (node.inputs[9].empty()) node.inputs[9] = kPositions;
    node.attributes.push_back({std::string(mapping::kAppendsToCache), std::int64_t{1}});
  }
}

Value read_state(Builder& b, const StatePair& pair, const std::vector<StatePair>& pairs) {
  const Value input = pair.input->output();
  Variable variable{pair.input->name(), input.type()};
  Values sizes;
  for (const std::int64_t size : pair.initial_sizes) {
    if (size > 0) variable.type.shape->at(sizes.size()) = size;
    sizes.push_back(size == StatePair::kBatch ? b.dim(batch_source(b.graph(), pairs), 0) : b.list({size}));
  }
  return b.emit(ReadValue{variable}, {b.filled(input.element(), 0, sizes.empty() ? b.list({}) : b.concat(sizes))});
}

}  // namespace

bool prepare_decoder(frontend::Model& model) {
  frontend::Graph& graph = model.graph;
  append_to_caches(graph);
  const auto branch = std::ranges::find(graph.inputs, kCacheBranch, &frontend::ValueInfo::name);
  if (branch == graph.inputs.end()) return false;
  if (std::ranges::any_of(graph.inputs, [](const frontend::ValueInfo& input) {
        return input.name.find(".encoder.") != std::string::npos;
      })) {
    throw Error("--stateful: a merged decoder that attends to an encoder needs both its branches",
                "convert it without the flag");
  }
  graph.initializers.push_back(
      {kCacheBranch,
       Tensor::scalar(ElementType::boolean, 1).reshaped(Ints(branch->type.shape.value_or(Shape()).size(), 1))});
  graph.inputs.erase(branch);
  return true;
}

void make_stateful(const StateRequest& request, bool was_merged, Graph& graph, std::vector<Problem>& warnings) {
  const std::vector<StatePair> pairs = find_state_pairs(request, graph);
  Value beams;
  if (request.is_for_decoder()) {
    suit_paged_attention(pairs, was_merged, graph, warnings);
    require(find_port(graph.inputs(), kBeams) == nullptr, "--stateful: the model has an input '{}' already", kBeams);
    beams = graph.add_input(kBeams, {ElementType::i32, Shape{batch_source(graph, pairs).dim(0)}});
    // OpenVINO would round the cache to 8 bits, though nobody has asked for speed over accuracy.
    if (!graph.may_round_activations) graph.runtime_options.emplace_back("KV_CACHE_PRECISION", "f16");
  }
  Builder front(graph);
  front.insert_before(std::ranges::find_if_not(graph, &Layer::is<Input>));
  Builder back(graph);
  for (const StatePair& pair : pairs) {
    front.set_name(pair.input->name());
    const Value state = read_state(front, pair, pairs);
    // Beam search picks the rows to go on from.
    Graph::replace_uses(pair.input->output(), beams ? front.gather(state, beams) : state);
    back.set_name(pair.output->name());
    back.emit(Assign{state.made_by<ReadValue>()->variable}, {pair.output->input(0)});
  }
  for (const StatePair& pair : pairs) {
    graph.remove_input(std::ranges::find(graph.inputs(), pair.input) - graph.inputs().begin());
    const auto output = std::ranges::find(graph.outputs(), pair.output);
    // The model's only result may be its state too.
    if (output != graph.outputs().end() && graph.outputs().size() > 1)
      graph.remove_output(output - graph.outputs().begin());
  }
}

}  // namespace onnx2ir
