#include "converter/rewriting/rewrite.hpp"

#include <algorithm>
#include <stdexcept>

#include <unordered_map>
#include "ir/layers/basic.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

void check_same_type(Value old_value, Value new_value) {
  const TensorType& before = old_value.type();
  const TensorType& after = new_value.type();
  if (before.element != after.element || (before.shape && after.shape && !before.shape->may_equal(*after.shape))) {
    throw std::logic_error(fmt::format("a rewrite of {} {} turned {} into {}", old_value.producer().op().name(),
                                       quote(old_value.producer().name()), before, after));
  }
}

/// Consumers were typed with the old value's symbols, so the new one takes them over where it knows no better.
void inherit_facts(Value old_value, Value new_value) {
  if (new_value.constant() != nullptr || new_value.type().is_static() || !old_value.type().shape) return;
  Facts facts = old_value.facts();
  if (const std::optional<Shape>& known = new_value.type().shape; known && facts.type.shape) {
    std::ranges::transform(*facts.type.shape, *known, facts.type.shape->begin(),
                           [](const Dim& a, const Dim& b) { return merge(a, b, "size"); });
  }
  new_value.refine(std::move(facts));
}

class Sweep {
 public:
  Sweep(Graph& graph, ConstantEvaluator& folding, std::span<const Rewrite> rewrites, RewriteSet once, RewriteSet dry,
        std::vector<std::size_t>& counts)
      : graph_(graph),
        folding_(folding),
        builder_(graph, &folding),
        rewrites_(rewrites),
        once_(once),
        dry_(dry),
        counts_(counts) {}

  void run() {
    for (auto position = graph_.begin(); position != graph_.end();) {
      Layer& layer = *position;
      for (Graph* body : layer.op().bodies()) Sweep(*body, folding_, rewrites_, once_, dry_, counts_).run();
      const bool skip = layer.as<Constant>() != nullptr || !layer.is_live();
      position = skip ? std::next(position) : visit(layer);
    }
  }

 private:
  /// Returns where to go on.
  Graph::Position visit(Layer& layer) {
    const auto position = Graph::position_of(layer);
    builder_.insert_before(position);
    builder_.set_origin(layer.origin());
    RewriteSet applied;
    if (const auto entry = applied_.extract(&layer)) applied = entry.mapped();
    for (std::size_t index = 0; index < rewrites_.size(); ++index) {
      if (applied[index] || (dry_[index] && counts_[index] > 0)) continue;
      const std::size_t size_before = graph_.size();
      const Values replacements = attempt(rewrites_[index], layer);
      const std::size_t added = graph_.size() - size_before;
      if (!replacements.empty()) {
        ++counts_[index];
        if (!dry_[index]) return replace(layer, replacements, added, applied.set(index) & once_);
      }
      if (added > 0) keep_live(layer, added);
    }
    return std::next(position);
  }

  Values attempt(Rewrite rewrite, const Layer& layer) {
    builder_.keep_precision(layer.is_precise());
    try {
      return rewrite(builder_, layer);
    } catch (const Error& error) {
      throw error.within(describe(layer));
    }
  }

  Graph::Position replace(Layer& layer, const Values& replacements, std::size_t added, RewriteSet applied) {
    for (std::size_t index = 0; index < layer.output_count(); ++index) {
      const Value old_value = layer.output(index);
      if (old_value.uses().empty()) continue;
      const Value new_value = replacements.at(index);
      check_same_type(old_value, new_value);
      if (new_value.uses().empty()) inherit_facts(old_value, new_value);
      new_value.add_names_of(old_value);
      Graph::replace_uses(old_value, new_value);
    }
    const auto first_added = keep_live(layer, added);
    for (auto next = first_added; applied.any() && &*next != &layer; ++next) {
      if (next->op().name() == layer.op().name()) applied_[&*next] = applied;
    }
    const auto resume = &*first_added == &layer ? std::next(first_added) : first_added;
    graph_.erase_if_dead(layer);
    return resume;
  }

  /// Of the `added` layers before `layer`, erases the unused and names the rest. Returns the first that remains.
  Graph::Position keep_live(const Layer& layer, std::size_t added) {
    auto first = Graph::position_of(layer);
    for (; added > 0; --added) {
      Layer& previous = *--first;
      if (!previous.is_live()) {
        first = graph_.erase(previous);
      } else if (previous.name().empty() && previous.as<Constant>() == nullptr) {
        previous.set_name(layer.name());
      }
    }
    return first;
  }

  Graph& graph_;
  ConstantEvaluator& folding_;
  Builder builder_;
  std::span<const Rewrite> rewrites_;
  RewriteSet once_;
  RewriteSet dry_;
  std::vector<std::size_t>& counts_;
  /// For layers that are still to be visited, the rewrites that they have had.
  std::unordered_map<const Layer*, RewriteSet> applied_;
};

}  // namespace

std::vector<std::size_t> rewrite_graph(Graph& graph, ConstantEvaluator& folding, std::span<const Rewrite> rewrites,
                                       RewriteSet once, RewriteSet dry) {
  std::vector<std::size_t> counts(rewrites.size());
  Sweep(graph, folding, rewrites, once, dry, counts).run();
  return counts;
}

Values inlined(Builder b, const Graph& body, const Values& arguments) {
  Values outputs;
  for (const Layer* output : body.outputs()) outputs.push_back(output->input(0));
  return inlined(std::move(b), body, arguments, std::move(outputs));
}

Values inlined(Builder b, const Graph& body, const Values& arguments, Values wanted) {
  std::unordered_map<Value, Value, Value::Hash> copies;
  for (std::size_t index = 0; index < arguments.size(); ++index)
    copies[body.inputs()[index]->output()] = arguments[index];
  for (const Layer& layer : body) {
    if (layer.as<Input>() != nullptr || layer.as<Output>() != nullptr || !layer.is_live()) continue;
    Values inputs = layer.inputs();
    for (Value& input : inputs) input = copies.at(input);
    b.set_name(layer.name());
    b.set_origin(layer.origin());
    b.keep_precision(layer.is_precise());
    const auto* constant = layer.as<Constant>();
    const Values outputs = constant != nullptr ? Values{b.constant(constant->value)} : b.emit_all(layer.op(), inputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) copies[layer.output(index)] = outputs[index];
  }
  for (Value& value : wanted) value = copies.at(value);
  return wanted;
}

}  // namespace onnx2ir
