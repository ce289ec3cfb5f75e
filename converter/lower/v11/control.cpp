#include "ir/layers/control.hpp"

#include <unordered_set>

#include "converter/lower/v11/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/layers/special.hpp"

namespace onnx2ir::v11 {
namespace {

/// Whether OpenVINO may let the layer's result share the memory of its first input.
bool may_be_view(const Layer& layer) {
  return only_reshapes(layer.op()) || layer.as<Split>() != nullptr || layer.as<Slice>() != nullptr ||
         layer.as<Gather>() != nullptr || layer.as<Cast>() != nullptr || layer.as<Permute>() != nullptr ||
         layer.as<Broadcast>() != nullptr || layer.as<Tile>() != nullptr || layer.as<Pad>() != nullptr;
}

/// Looks only a short way back: what the passes leave of arithmetic on constants is short.
bool needs_only_constants(const Layer& layer) {
  constexpr std::size_t kMostLayers = 64;
  std::vector<const Layer*> open{&layer};
  std::unordered_set<const Layer*> seen;
  while (!open.empty() && seen.size() < kMostLayers) {
    const Layer& next = *open.back();
    open.pop_back();
    if (next.as<Input>() != nullptr || next.as<RandomUniform>() != nullptr) return false;
    for (const Value input : next.inputs()) {
      if (seen.insert(&input.producer()).second) open.push_back(&input.producer());
    }
  }
  return open.empty();
}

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

void arrange_outputs(Builder& body, const Loop& loop) {
  const Value step = loop.body->inputs().front()->output();
  for (std::size_t index = 1; index < loop.body->outputs().size(); ++index) {
    Layer& output = *loop.body->outputs()[index];
    const Value value = output.input(0);
    if (!value.type().shape) continue;
    body.insert_before(Graph::position_of(output));
    if (index > loop.state_count) {
      // OpenVINO joins a scan's steps along an axis that they already have.
      Graph::set_input(output, 0, body.unsqueeze(value, {0}));
    } else if (const Value old = loop.body->inputs()[index]->output(); old.uses().empty()) {
      Graph::set_input(output, 0, reading_both(body, value, old, body.min(step, 0)));
    } else if (needs_copy(loop, index)) {
      // A copy, which an index that is not a constant keeps from being optimised away.
      const Value stack = body.unsqueeze(value, {0});
      Graph::set_input(output, 0, body.gather(stack, body.min(step, 0)));
    }
  }
}

}  // namespace

Values arrange_loop(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr) return {};
  Builder body = b.nested(*loop->body);
  body.set_name(layer.name() + "/step");
  arrange_outputs(body, *loop);
  Values inputs = layer.inputs();
  // OpenVINO computes such a loop while loading it, and fails if a shape in it is dynamic. A random number stops that.
  if (needs_only_constants(layer)) {
    const Value always = b.less(b.emit(RandomUniform{}, {b.list({1})}), 2);
    inputs[1] = b.logical_and(inputs[1], b.squeeze(always, {0}));
  }
  return rearranged(b, layer, inputs);
}

}  // namespace onnx2ir::v11
