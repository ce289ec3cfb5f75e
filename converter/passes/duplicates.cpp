#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"

namespace onnx2ir::passes {
namespace {

std::size_t combine(std::size_t seed, std::size_t hash) { return (seed ^ hash) * 0x9E3779B97F4A7C15U + (seed >> 29U); }

/// Small constants are the same if their bytes are. Large ones are not read here: the .bin stores equal ones once.
const Tensor* comparable_constant(Value value) {
  const Tensor* tensor = value.constant();
  const bool readable =
      tensor != nullptr && tensor->size() <= kSmallConstant && tensor->storage()->pending_steps() == 0;
  return readable ? tensor : nullptr;
}

std::size_t input_hash(Value value) {
  const Tensor* tensor = comparable_constant(value);
  return tensor != nullptr ? hash_of(*tensor->storage()) : Value::Hash{}(value);
}

bool same_input(Value a, Value b) {
  const Tensor* first = comparable_constant(a);
  const Tensor* second = comparable_constant(b);
  return a == b || (first != nullptr && second != nullptr && *first == *second);
}

/// The symbolic elements of a layer's only output: two ways to work out the same sizes give the same ones.
const Shape* symbolic_result(const Layer& layer) {
  const bool known = layer.output_count() == 1 && layer.output().facts().symbolic;
  return known ? &*layer.output().facts().symbolic : nullptr;
}

/// Twins share their first computed input, so a layer that alone reads it has none. That rules out most layers at once.
bool may_have_twin(const Layer& layer) {
  const auto computed =
      std::ranges::find_if(layer.inputs(), [](Value input) { return comparable_constant(input) == nullptr; });
  return computed == layer.inputs().end() || !computed->has_one_use();
}

class Twins {
 public:
  /// An earlier layer that computes the same, or else null, and then this one is remembered.
  const Layer* find_or_add(const Layer& layer) {
    if (const Shape* contents = symbolic_result(layer)) {
      std::size_t hash = 0;
      for (const Dim& dim : *contents) hash = combine(hash, dim.hash());
      const Layer* twin = find_or_add(by_contents_, hash, layer, [&](const Layer& other) {
        return other.output().type() == layer.output().type() && *symbolic_result(other) == *contents;
      });
      if (twin != nullptr) return twin;
    }
    if (!may_have_twin(layer)) return nullptr;
    const std::string attributes = layer.op().attributes();
    std::size_t hash = combine(std::hash<std::string_view>{}(layer.op().name()), std::hash<std::string>{}(attributes));
    for (const Value input : layer.inputs()) hash = combine(hash, input_hash(input));
    return find_or_add(by_structure_, hash, layer, [&](const Layer& other) {
      return other.op().name() == layer.op().name() && std::ranges::equal(other.inputs(), layer.inputs(), same_input) &&
             other.op().attributes() == attributes;
    });
  }

 private:
  using Index = std::unordered_multimap<std::size_t, const Layer*>;

  template <class IsTwin>
  static const Layer* find_or_add(Index& index, std::size_t hash, const Layer& layer, const IsTwin& is_twin) {
    for (auto [entry, last] = index.equal_range(hash); entry != last; ++entry) {
      if (is_twin(*entry->second)) return entry->second->is_live() ? entry->second : nullptr;
    }
    index.emplace(hash, &layer);
    return nullptr;
  }

  Index by_contents_;
  Index by_structure_;
};

}  // namespace

std::size_t remove_duplicates(Graph& graph) {
  Twins twins;
  std::vector<Layer*> replaced;
  std::size_t in_bodies = 0;
  for (Layer& layer : graph) {
    for (Graph* body : layer.op().bodies()) in_bodies += remove_duplicates(*body);
    if (layer.traits().opaque || layer.as<Constant>() != nullptr || !layer.is_live()) continue;
    const Layer* twin = twins.find_or_add(layer);
    if (twin == nullptr) continue;
    for (std::size_t index = 0; index < layer.output_count(); ++index) {
      twin->output(index).add_names_of(layer.output(index));
      Graph::replace_uses(layer.output(index), twin->output(index));
    }
    replaced.push_back(&layer);
  }
  // Only now, since the index may point to what these alone needed. None of them feeds another.
  for (Layer* layer : replaced) graph.erase_if_dead(*layer);
  return replaced.size() + in_bodies;
}

}  // namespace onnx2ir::passes
