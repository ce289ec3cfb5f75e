// Where a recurrent sequence lies between two transpositions from and to time-major order, the CPU plugin runs it in
// that order and turns them into reshapes. It does so for everyone who reads the first, who then gets scrambled data.

#include <algorithm>

#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/control.hpp"
#include "ir/layers/recurrent.hpp"
#include "ir/layers/reshaping.hpp"

namespace onnx2ir::opset {
namespace {

/// The plugin gives a time-major TensorIterator a transposition too, and merges equal ones.
bool is_transposed_twice(Value x) {
  const auto transposes = [](const Use& use) {
    return use.layer->as<Permute>() != nullptr || use.layer->as<TensorIterator>() != nullptr;
  };
  return std::ranges::count_if(x.uses(), transposes) > 1;
}

bool order_matters(Value x) { return x.type().shape && x.rank() == 3 && x.dim(0) != 1 && x.dim(1) != 1; }

Value reversed(Builder& b, Value x) { return b.slice(x, 0, -1, -Builder::kToTheEnd, -1); }

}  // namespace

/// Reversing the batch twice hides the transposition.
Values hide_shared_transposition(Builder& b, const Layer& layer) {
  if (layer.as<RecurrentSequence>() == nullptr) return {};
  Values inputs = layer.inputs();
  const Value x = inputs.front();
  if (x.made_by<Permute>() == nullptr || !order_matters(x)) return {};
  if (x.has_one_use() && !is_transposed_twice(x.producer().input(0))) return {};
  inputs.front() = reversed(b, reversed(b, x));
  return b.emit_all(layer.op(), std::move(inputs));
}

/// With a fourth axis on its input, the plugin does not take an iterator for a sequence.
Values keep_shared_iterator_unfused(Builder& b, const Layer& layer) {
  const auto* source = layer.as<TensorIterator>();
  if (source == nullptr) return {};
  const auto port = std::ranges::find_if(source->inputs, [](const auto& input) { return input.slicing.has_value(); });
  const auto index = static_cast<std::size_t>(port - source->inputs.begin());
  const Value x = layer.input(index);
  const auto is_cell = [](const Layer& inner) { return inner.as<RecurrentCell>() != nullptr; };
  Graph& body = *source->body;
  if (port->slicing->axis != 0 || !order_matters(x) || !is_transposed_twice(x) || std::ranges::none_of(body, is_cell))
    return {};

  const Value step = body.inputs()[index]->output();
  TensorType widened = step.type();
  if (!widened.shape) return {};
  widened.shape->push_back(1);
  step.refine({widened});
  Builder inner = b.nested(body);
  inner.set_name(layer.name() + "/step");
  inner.insert_before(std::next(Graph::position_of(*body.inputs().back())));
  const Value squeezed = inner.squeeze(step, {3});
  Graph::replace_uses(step, squeezed);
  Graph::set_input(squeezed.producer(), 0, step);
  Values inputs = layer.inputs();
  inputs[index] = b.unsqueeze(x, {3});
  return b.emit_all(layer.op(), std::move(inputs));
}

}  // namespace onnx2ir::opset
