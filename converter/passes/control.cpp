#include "ir/layers/control.hpp"

#include <algorithm>
#include <unordered_map>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/rewrite.hpp"
#include "ir/layers/basic.hpp"
#include "runtime/helpers/memory.hpp"

namespace onnx2ir::passes {
namespace {

constexpr std::size_t kMostUnrolledLayers = 10000;

bool all_constant(const Values& values) { return std::ranges::all_of(values, &Value::constant); }

/// Where a layer's operands and results lie, other than a loop's states.
struct Ports {
  std::size_t first_operand;
  std::size_t first_result;
  /// How many outputs a body has before the layer's first.
  std::size_t hidden_outputs;
};

std::optional<Ports> ports_of(const Layer& layer) {
  if (const auto* loop = layer.as<Loop>()) return Ports{2 + loop->state_count, loop->state_count, 1};
  return layer.as<If>() != nullptr ? std::optional(Ports{1, 0, 0}) : std::nullopt;
}

/// Removes the bodies' inputs for an operand, counted from the last, if that is constant or unread.
bool drop_operand(Builder& b, const std::vector<Graph*>& bodies, std::size_t from_end, const Tensor* constant) {
  const auto place = [from_end](const Graph* body) { return body->inputs().size() - from_end; };
  for (const Graph* body : bodies) {
    if (constant == nullptr && !body->inputs()[place(body)]->output().uses().empty()) return false;
  }
  for (Graph* body : bodies) {
    if (constant != nullptr) {
      Builder inner = b.nested(*body);
      inner.insert_before(std::next(Graph::position_of(*body->inputs().back())));
      Graph::replace_uses(body->inputs()[place(body)]->output(), inner.constant(*constant));
    }
    body->remove_input(place(body));
  }
  return true;
}

}  // namespace

Values inline_branch(Builder& b, const Layer& layer) {
  const auto* choice = layer.as<If>();
  if (choice == nullptr || layer.input(0).constant() == nullptr) return {};
  const Graph& taken = layer.input(0).constant()->int_at(0) != 0 ? *choice->then_body : *choice->else_body;
  return inlined(b, taken, {layer.inputs().begin() + 1, layer.inputs().end()});
}

Values skip_idle_loop(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr) return {};
  const Tensor* const limit = layer.input(0).constant();
  const Tensor* const condition = layer.input(1).constant();
  const bool is_idle =
      (limit != nullptr && limit->int_at(0) == 0) || (condition != nullptr && condition->int_at(0) == 0);
  if (!is_idle) return {};
  const auto states = layer.inputs().begin() + 2;
  Values outputs(states, states + static_cast<std::ptrdiff_t>(loop->state_count));
  for (std::size_t index = outputs.size(); index < layer.output_count(); ++index) {
    const TensorType& scan = layer.output(index).type();
    if (!scan.shape) return {};
    outputs.push_back(b.constant(runtime::empty_tensor(scan)));
  }
  return outputs;
}

/// Unrolls the loop for as long as its steps fold to constants. What was built goes again if they do not.
Values fold_loop(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr || !all_constant(layer.inputs())) return {};
  const std::int64_t limit = layer.input(0).constant()->int_at(0);
  const auto states = static_cast<std::ptrdiff_t>(loop->state_count);
  // The condition stands where the body takes the step number and gives the next condition.
  Values current(layer.inputs().begin() + 1, layer.inputs().end());
  std::vector<Values> scans(layer.output_count() - loop->state_count);
  std::size_t work = 0;
  for (std::int64_t step = 0; step != limit && current[0].constant()->int_at(0) != 0; ++step) {
    work += loop->body->size();
    if (work > kMostUnrolledLayers) return {};
    current[0] = b.constant(Tensor::of<std::int64_t>({}, {step}));
    const Values results = inlined(b, *loop->body, current);
    if (!all_constant(results)) return {};
    std::copy_n(results.begin(), states + 1, current.begin());
    auto next = results.begin() + states + 1;
    for (Values& scan : scans) scan.push_back(b.unsqueeze(*next++, {0}));
  }
  Values outputs(current.begin() + 1, current.begin() + 1 + states);
  for (const Values& scan : scans) {
    if (scan.empty()) return {};
    outputs.push_back(b.concat(scan));
  }
  return outputs;
}

/// The bodies are changed in place, since the layer that had them goes.
Values trim_bodies(Builder& b, const Layer& layer) {
  const std::optional<Ports> ports = ports_of(layer);
  if (!ports) return {};
  const std::vector<Graph*> bodies = layer.op().bodies();
  std::vector<bool> is_dropped(layer.output_count());
  bool changed = false;
  for (std::size_t index = layer.output_count(); index-- > ports->first_result;) {
    if (!layer.output(index).uses().empty()) continue;
    for (Graph* body : bodies) body->remove_output(index + ports->hidden_outputs);
    changed = is_dropped[index] = true;
  }
  if (changed) {
    for (Graph* body : bodies) body->erase_dead_layers();
  }
  Values inputs = layer.inputs();
  for (std::size_t index = inputs.size(); index-- > ports->first_operand;) {
    if (!drop_operand(b, bodies, inputs.size() - index, inputs[index].constant())) continue;
    inputs.erase(inputs.begin() + static_cast<std::ptrdiff_t>(index));
    changed = true;
  }
  if (!changed) return {};
  const Values kept = b.emit_all(layer.op(), inputs);
  Values outputs;
  auto next = kept.begin();
  for (const bool dropped : is_dropped) outputs.push_back(dropped ? Value() : *next++);
  return outputs;
}

}  // namespace onnx2ir::passes
