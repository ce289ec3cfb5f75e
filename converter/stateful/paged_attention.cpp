#include "converter/stateful/paged_attention.hpp"
#include <algorithm>
#include <unordered_map>
#include "converter/rewriting/patterns.hpp"
#include "converter/stateful/mask_probe.hpp"
#include "ir/layers/attention.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir {
namespace {

constexpr const char* kOtherBackEnd =
    "pass ATTENTION_BACKEND=\"SDPA\" to LLMPipeline, which is right but slower for many requests";

/// The heads that Unsqueeze, Broadcast and Reshape repeat for a group of queries; or else x itself.
Value before_sharing(Value x) {
  const Value repeated = x.made_by<Reshape>() != nullptr ? x.producer().input(0) : Value();
  if (!repeated || repeated.made_by<Broadcast>() == nullptr || repeated.rank() != 5) return x;
  const Value spread = repeated.producer().input(0);
  if (!spread.producer().traits().only_reshapes || spread.rank() != 5 || spread.dim(2) != 1) return x;
  const Value heads = spread.producer().input(0);
  const bool keeps_axes =
      heads.rank() == 4 && heads.dim(1) == spread.dim(1) && heads.dim(3) == spread.dim(4) && heads.dim(3) == x.dim(3);
  return keeps_axes && x.dim(1) == heads.dim(1) * repeated.dim(2) ? heads : x;
}

bool is_grown_cache(Value x, const std::vector<StatePair>& caches) {
  const auto* concat = x.made_by<Concat>();
  const auto grows = [x](const StatePair& cache) {
    return cache.output->input(0) == x && cache.input->output() == x.producer().input(0);
  };
  return concat != nullptr && concat->axis == 2 && x.rank() == 4 && x.dim(1).is_static() && x.dim(3).is_static() &&
         std::ranges::any_of(caches, grows);
}

bool attends_to_cache(const Layer& layer, const std::vector<StatePair>& caches) {
  return layer.is<Attention>() && layer.input(0).rank() == 4 && layer.input(1).dim(1).is_static() &&
         is_grown_cache(before_sharing(layer.input(1)), caches) &&
         is_grown_cache(before_sharing(layer.input(2)), caches);
}

/// With constant shapes, so that nothing asks for the size of the cache.
Value shared_again(Builder& b, Value x) {
  const Value heads = before_sharing(x);
  if (heads == x) return x;
  const Value repeated = b.broadcast(b.unsqueeze(heads, {2}), b.list({1, 1, (x.dim(1) / heads.dim(1)).value(), 1, 1}));
  return b.emit(Reshape{true}, {repeated, b.list({0, x.dim(1).value(), -1, x.dim(3).value()})});
}

/// The attention's result, or what `zero_where_all_masked` has made of it. Only rows of padding tell the two apart.
Value guarded_result(const Layer& attention) {
  const Value result = attention.output();
  const Layer* reader = only_reader<Select>(result);
  if (reader == nullptr || reader->input(0).made_by<Reduce>() == nullptr) return result;
  const Layer& test = reader->input(0).producer().input(0).producer();
  return is_eltwise(test, Eltwise::Operation::equal) && test.input(0) == attention.optional_input(3) ? reader->output()
                                                                                                     : result;
}

/// Whether x is [batch, heads, length, size], or was so until the rotary embedding's arithmetic.
bool holds_tokens(Value x, const Dim& batch, const Dim& length, int most_steps = 3) {
  if (!x.type().shape || x.rank() != 4) return false;
  if (x.dim(0) == batch && x.dim(2) == length) return true;
  return most_steps > 0 && x.made_by<Eltwise>() != nullptr &&
         std::ranges::any_of(x.producer().inputs(),
                             [&](Value input) { return holds_tokens(input, batch, length, most_steps - 1); });
}

/// For every token, OpenVINO would otherwise stop at this Reshape until its shape has been computed.
void join_heads_by_constant(Graph& graph, const Layer& attention) {
  const Value heads = attention.output();
  const Layer* permute = only_reader<Permute>(heads);
  if (permute == nullptr || permute->as<Permute>()->order != Ints{0, 2, 1, 3}) return;
  Layer* reshape = only_reader<Reshape>(permute->output());
  if (reshape == nullptr || reshape->input(1).constant() != nullptr) return;
  const Value joined = reshape->output();
  const Dim width = heads.dim(1) * heads.dim(3);
  if (!joined.type().shape || joined.rank() != 3 || !width.is_static()) return;
  if (!holds_tokens(attention.input(0), joined.dim(0), joined.dim(1))) return;
  Builder b(graph);
  b.insert_before(Graph::position_of(*reshape));
  Graph::set_op(*reshape, Reshape{true});
  Graph::set_input(*reshape, 1, b.list({0, 0, width.value()}));
}

/// The first layer that needs the attention mask or a cache for more than attention, and so outlives the change to
/// paged attention. The length of a cache may be asked for.
const Layer* first_obstacle(const Graph& graph, const std::vector<StatePair>& caches) {
  std::unordered_map<const Layer*, const Layer*> sources;
  for (const StatePair& cache : caches) sources[cache.input] = nullptr;
  sources[find_port(graph.inputs(), kAttentionMask)] = nullptr;
  for (const Layer& layer : graph) {
    const bool is_paged = layer.is<Attention>() && layer.as<Attention>()->has_own_keys;
    for (const Value input : is_paged ? Values{layer.input(0)} : layer.inputs()) {
      const auto source = sources.find(&input.producer());
      if (source == sources.end() || (layer.is<ShapeOf>() && input.producer().name() != kAttentionMask)) continue;
      if (!layer.is<Output>()) {
        sources.emplace(&layer, source->second != nullptr ? source->second : &layer);
      } else if (std::ranges::count(caches, &layer, &StatePair::output) == 0) {
        return source->second != nullptr ? source->second : &layer;
      }
    }
  }
  return nullptr;
}

std::string what_is_lost(const MaskFindings& findings, bool is_causal) {
  if (!is_causal)
    return "its mask does more or less than hide later tokens and padding, but paged attention puts a causal one in "
           "its place";
  return fmt::format("it attends to a sliding window of {} tokens, which paged attention may ignore in longer texts",
                     findings.window);
}

}  // namespace

void suit_paged_attention(const std::vector<StatePair>& caches, bool was_merged, Graph& graph,
                          std::vector<Problem>& warnings) {
  std::vector<Layer*> attentions;
  Values masks;
  Builder b(graph);
  for (Layer& layer : graph) {
    if (!attends_to_cache(layer, caches)) continue;
    attentions.push_back(&layer);
    b.insert_before(Graph::position_of(layer));
    if (layer.inputs().size() == 3) {
      // Paged attention is refused without a mask.
      const Value masked = b.emit(layer.op(), {layer.input(0), layer.input(1), layer.input(2),
                                               b.constant(Tensor::zeros(layer.output().element(), {1, 1, 1, 1}))});
      Graph::replace_uses(layer.output(), masked);
      attentions.back() = &masked.producer();
    }
    masks.push_back(attentions.back()->input(3));
  }
  const std::vector<MaskFindings> findings = probe_masks(graph, caches, masks);

  if (find_port(graph.inputs(), kAttentionMask) == nullptr)
    graph.add_input(kAttentionMask, {ElementType::i64, Shape::unknown(2)});
  const Value attention_mask = find_port(graph.inputs(), kAttentionMask)->output();
  // Not minus infinity, which would turn a row of padding into NaN.
  const double hidden = lowest_value(ElementType::f16);
  Value usual_mask;
  for (std::size_t index = 0; index < attentions.size(); ++index) {
    Layer& layer = *attentions[index];
    const Value result = guarded_result(layer);
    if (result != layer.output()) Graph::replace_uses(result, layer.output());
    b.insert_before(Graph::position_of(layer));
    b.set_name(layer.name());
    b.set_origin(layer.origin());
    const bool is_causal = findings[index].suits_one_token && (was_merged || findings[index].suits_several_tokens);
    if (is_causal && findings[index].window == 0) {
      if (!usual_mask)
        usual_mask =
            additive_mask(b, decoder_visibility(b, attention_mask, b.dim(layer.input(0), 2)), result.element(), hidden);
      Graph::set_input(layer, 3, usual_mask);
    } else {
      Graph::set_input(layer, 3, b.max(layer.input(3), hidden));
      warnings.push_back(problem_at(layer, what_is_lost(findings[index], is_causal), kOtherBackEnd));
    }
    for (const std::size_t input : {1, 2}) Graph::set_input(layer, input, shared_again(b, layer.input(input)));
    Graph::set_op(layer, Attention{layer.as<Attention>()->scale, true});
  }
  // The guards that have been bypassed would still count as readers.
  graph.erase_dead_layers();
  for (const Layer& layer : graph) {
    if (layer.is<Attention>() && layer.as<Attention>()->has_own_keys) join_heads_by_constant(graph, layer);
  }
  graph.erase_dead_layers();
  if (const Layer* obstacle = first_obstacle(graph, caches)) {
    warnings.push_back(problem_at(*obstacle,
                                  "it reads the cache or the attention mask outside plain attention, so OpenVINO GenAI "
                                  "will not use paged attention"));
  }
}

}  // namespace onnx2ir
