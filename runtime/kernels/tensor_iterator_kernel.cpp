#include <algorithm>

#include "ir/layers/control.hpp"
#include "runtime/executor.hpp"
#include "runtime/helpers/memory.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

std::int64_t step_count(const TensorIterator& layer, const Call& call) {
  const auto port = std::ranges::find_if(layer.inputs, [](const auto& each) { return each.slicing.has_value(); });
  return call[port - layer.inputs.begin()].shape()[port->slicing->axis];
}

/// Without a step, a state keeps its initial value and a joined output is empty.
Tensor output_without_steps(const TensorIterator& layer, const Call& call, std::size_t index) {
  const TensorIterator::OutputPort& port = layer.outputs[index];
  if (port.slicing) return empty_tensor(call.outputs()[index]);
  const auto state = std::ranges::find(layer.inputs, port.body_output, &TensorIterator::InputPort::back_edge);
  require(state != layer.inputs.end(), "output {} is the last step's, but there are no steps", index);
  return call[state - layer.inputs.begin()];
}

Tensor joined(Session& session, const TensorIterator::OutputPort& port, Tensors steps) {
  if (!port.slicing) return steps.back();
  if (port.slicing->reverse) std::ranges::reverse(steps);
  return concatenated(session, steps, port.slicing->axis);
}

Tensors compute(const TensorIterator& layer, const Call& call) {
  const Executor body(*layer.body);
  const std::int64_t steps = step_count(layer, call);
  Tensors operands(call.inputs().begin(), call.inputs().end());
  std::vector<Tensors> kept(layer.outputs.size());
  for (std::int64_t step = 0; step < steps; ++step) {
    for (std::size_t at = 0; at < operands.size(); ++at) {
      const std::optional<TensorIterator::Slicing>& slicing = layer.inputs[at].slicing;
      if (slicing)
        operands[at] = sliced(call.session(), call[at], slicing->axis, slicing->reverse ? steps - 1 - step : step, 1);
    }
    const Tensors results = body.run(call.session(), operands);
    for (std::size_t at = 0; at < operands.size(); ++at) {
      if (layer.inputs[at].back_edge) operands[at] = results[*layer.inputs[at].back_edge];
    }
    for (std::size_t at = 0; at < kept.size(); ++at) {
      if (layer.outputs[at].slicing || step + 1 == steps) kept[at].push_back(results[layer.outputs[at].body_output]);
    }
  }

  Tensors outputs;
  for (std::size_t at = 0; at < kept.size(); ++at) {
    outputs.push_back(steps == 0 ? output_without_steps(layer, call, at)
                                 : joined(call.session(), layer.outputs[at], kept[at]));
  }
  return outputs;
}

}  // namespace

extern const Kernel tensor_iterator_kernel = kernel_of<TensorIterator, compute>(Elements::any);

}  // namespace onnx2ir::runtime
