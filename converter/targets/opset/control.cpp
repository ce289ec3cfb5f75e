#include "ir/layers/control.hpp"

#include "converter/rewriting/patterns.hpp"
#include "converter/rewriting/rewrite.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/random.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

/// Whether OpenVINO may let the layer's result share the memory of its first input.
bool may_be_view(const Layer& layer) { return layer.traits().only_moves_data || layer.is<Cast, Pad>(); }

/// OpenVINO overwrites the states one after another, so a new state must not lie in the memory of an old one.
/// A constant is copied too, lest it be taken for the result of a loop that takes no step.
bool needs_copy(const Loop& loop, std::size_t state) {
  Value source = loop.body->outputs()[state]->input(0);
  if (&source.producer() == loop.body->inputs()[state]) return false;
  if (needs_only_constants(source.producer())) return true;
  while (may_be_view(source.producer())) source = source.producer().input(0);
  return source.made_by<Input>() != nullptr;
}

/// The value of `next`, computed from both. OpenVINO drops a state that the body does not read, and with it the initial
/// value, which is the result if there is no step.
Value reading_both(Builder& body, Value next, Value old, Value zero) {
  if (next.type() == old.type()) {
    return body.gather(body.concat({body.unsqueeze(next, {0}), body.unsqueeze(old, {0})}), zero);
  }
  const Value flat = body.reshape(next, Ints{-1});
  const Value both = body.concat({flat, body.reshape(old, Ints{-1})});
  const Value start = body.unsqueeze(zero, {0});
  const Value own = body.slice(both, 0, start, body.dim(flat, 0));
  return body.reshape(own, body.shape_of(next));
}

/// Gives `change` each of the body's outputs from `first` up to `last`, and puts in its place what it returns.
template <class Change>
void change_outputs(Builder& b, const Layer& layer, std::size_t first, std::size_t last, const Change& change) {
  Graph& graph = *layer.as<Loop>()->body;
  Builder body = b.nested(graph);
  body.set_name(layer.name() + "/step");
  for (std::size_t index = first; index < last; ++index) {
    Layer& output = *graph.outputs()[index];
    body.insert_before(Graph::position_of(output));
    if (output.input(0).type().shape) Graph::set_input(output, 0, change(body, output.input(0), index));
  }
}

bool has_open_sizes(Value value) { return value.type().shape && !value.type().is_static(); }

/// The Broadcast that has to wait for an If takes at most six axes.
bool can_be_stacked(Value result) { return has_open_sizes(result) && result.rank() < 6; }

/// A copy of the If's branch that gives each dynamic result `count` times, along a new first axis.
std::shared_ptr<Graph> stacking_branch(Builder& b, const Layer& layer, const Graph& branch, std::size_t count) {
  auto copy = std::make_shared<Graph>();
  Builder body = b.nested(*copy);
  Values arguments;
  for (const Layer* input : branch.inputs())
    arguments.push_back(copy->add_input(input->name(), input->output().type()));
  const Values results = inlined(body, branch, arguments);
  body.set_name(layer.name() + "/stack");
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Value result = results[index];
    copy->add_output(branch.outputs()[index]->name(), can_be_stacked(layer.output(index))
                                                          ? body.concat(Values(count, body.unsqueeze(result, {0})))
                                                          : result);
  }
  return copy;
}

/// A 0 that is not a constant, so that OpenVINO cannot optimise away what uses it.
Value computed_zero(Builder& body) { return body.min(body.graph().inputs().front()->output(), 0); }

}  // namespace

// These two change the body in place. It is swept again once the loop has been arranged.

Values read_every_state(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr) return {};
  change_outputs(b, layer, 1, loop->state_count + 1, [loop](Builder& body, Value next, std::size_t state) {
    const Value old = loop->body->inputs()[state]->output();
    return old.uses().empty() ? reading_both(body, next, old, computed_zero(body)) : next;
  });
  return {};
}

Values copy_aliased_states(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr) return {};
  change_outputs(b, layer, 1, loop->state_count + 1, [loop](Builder& body, Value next, std::size_t state) {
    if (!needs_copy(*loop, state)) return next;
    const Value stack = body.unsqueeze(next, {0});
    return body.gather(stack, computed_zero(body));
  });
  return {};
}

Values keep_loop_unfolded(Builder& b, const Layer& layer) {
  if (!layer.is<Loop>() || !needs_only_constants(layer)) return {};
  Values inputs = layer.inputs();
  const Value always = b.less(b.emit(RandomUniform{}, {b.list({1})}), 2);
  inputs[1] = b.logical_and(inputs[1], b.squeeze(always, {0}));
  return b.emit_all(layer.op(), inputs);
}

/// OpenVINO joins a scan's steps along an axis that they already have.
Values arrange_loop(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr) return {};
  change_outputs(b, layer, loop->state_count + 1, loop->body->outputs().size(),
                 [](Builder& body, Value scan, std::size_t /*index*/) { return body.unsqueeze(scan, {0}); });
  return rearranged(b, layer, layer.inputs());
}

/// Both branches are computed, so neither may index by values that only the condition makes safe.
Values select_branch(Builder& b, const Layer& layer) {
  const auto* choice = layer.as<If>();
  if (choice == nullptr) return {};
  bool may_fail = false;
  for (const Graph* body : choice->bodies()) {
    for_each_layer(*body, [&may_fail](const Layer& inner) {
      const Op& op = xml::original(inner.op());
      const bool indexes = op.is<Gather, GatherElements, GatherND, ScatterElements, ScatterND>();
      may_fail = may_fail || op.is<Loop>() || (indexes && inner.input(1).constant() == nullptr);
    });
  }
  if (may_fail || !std::ranges::all_of(layer.outputs(), [](Value x) { return x.type().is_static(); })) return {};
  const Values operands(layer.inputs().begin() + 1, layer.inputs().end());
  Values results = inlined(b, *choice->then_body, operands);
  const Values otherwise = inlined(b, *choice->else_body, operands);
  for (std::size_t index = 0; index < results.size(); ++index) {
    results[index] = b.select(layer.input(0), results[index], otherwise[index]);
  }
  return results;
}

/// A branch learns how much to copy out only when the result's shape changes, so the two must never give the same.
Values tell_branches_apart(Builder& b, const Layer& layer) {
  const auto* choice = layer.as<If>();
  if (choice == nullptr || std::ranges::none_of(layer.outputs(), can_be_stacked)) return {};
  const If stacking{stacking_branch(b, layer, *choice->then_body, 1), stacking_branch(b, layer, *choice->else_body, 2)};
  Values outputs = b.emit_all(stacking, layer.inputs());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (can_be_stacked(layer.output(index))) outputs[index] = b.gather(outputs[index], b.scalar(ElementType::i64, 0));
  }
  return outputs;
}

/// The plugin prepares the layers after an If before it knows the sizes that the branch gives. A target shape that
/// depends on data makes it wait. A Reshape would be cheaper, but can be left pointing to the old memory.
Values await_branch(Builder& b, const Layer& layer) {
  if (!layer.is<If>() || std::ranges::none_of(layer.outputs(), has_open_sizes)) return {};
  Values outputs = b.emit_all(layer.op(), layer.inputs());
  for (Value& output : outputs) {
    if (!has_open_sizes(output)) continue;
    const Value sizes = b.shape_of(output);
    const Value target = b.min(sizes, b.add(sizes, b.cast(layer.input(0), ElementType::i64)));
    output = b.emit(xml::Rearranged{Broadcast{}, {output.type()}}, {output, target});
  }
  return outputs;
}

}  // namespace onnx2ir::opset
