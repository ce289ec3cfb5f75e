#include "ir/layers/recurrent.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/helpers/recurrence.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensors compute(const RecurrentSequence& layer, const Call& call) {
  const std::size_t state_count = layer.cell.state_count();
  const std::int64_t batch = call[0].shape()[0];
  const std::int64_t steps = call[0].shape()[1];
  const std::int64_t size = layer.cell.hidden_size;
  // For each output, one piece per direction.
  std::vector<Tensors> pieces(1 + state_count);
  for (std::int64_t direction = 0; direction < layer.direction_count(); ++direction) {
    Tensors operands(1);
    for (const Tensor& state : call.inputs().subspan(1, state_count)) {
      operands.push_back(sliced(call.session(), state, 1, direction, 1).reshaped({batch, size}));
    }
    for (const Tensor& weights : call.inputs().subspan(1 + state_count)) {
      const Ints shape(weights.shape().begin() + 1, weights.shape().end());
      operands.push_back(sliced(call.session(), weights, 0, direction, 1).reshaped(shape));
    }
    const bool backward = direction == 1 || layer.direction == RecurrentSequence::Direction::reverse;
    Tensors history(steps);
    for (std::int64_t count = 0; count < steps; ++count) {
      const std::int64_t time = backward ? steps - 1 - count : count;
      operands[0] = sliced(call.session(), call[0], 1, time, 1).reshaped({batch, call[0].shape()[2]});
      const Tensors states = recurrent_step(call.session(), layer.cell, operands);
      for (std::size_t state = 0; state < state_count; ++state) operands[1 + state] = states[state];
      history[time] = states[0].reshaped({batch, 1, 1, size});
    }
    pieces[0].push_back(steps > 0 ? concatenated(call.session(), history, 2)
                                  : Tensor::allocate(call[0].element(), {batch, 1, 0, size}));
    for (std::size_t state = 1; state <= state_count; ++state) {
      pieces[state].push_back(operands[state].reshaped({batch, 1, size}));
    }
  }
  Tensors results;
  for (const Tensors& directions : pieces) results.push_back(concatenated(call.session(), directions, 1));
  return results;
}

}  // namespace

extern const Kernel recurrent_sequence_kernel = kernel_of<RecurrentSequence, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
