#include "ir/layers/control.hpp"
#include "runtime/executor.hpp"
#include "runtime/helpers/memory.hpp"
#include "runtime/helpers/movement.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

Tensor with_leading_axis(const Tensor& x) {
  Ints shape = x.shape();
  shape.insert(shape.begin(), 1);
  return x.reshaped(std::move(shape));
}

Tensors compute(const Loop& layer, const Call& call) {
  const Executor body(*layer.body);
  const std::size_t states = layer.state_count;
  const std::int64_t limit = call[0].int_at(0);
  bool goes_on = call[1].int_at(0) != 0;
  // The step number takes the condition's place.
  Tensors operands(call.inputs().begin() + 1, call.inputs().end());
  std::vector<Tensors> scans(call.outputs().size() - states);
  for (std::int64_t step = 0; goes_on && (limit == -1 || step < limit); ++step) {
    require(step < call.session().most_loop_steps, "has not ended after {} steps", step);
    operands[0] = Tensor::of<std::int64_t>({}, {step});
    const Tensors results = body.run(call.session(), operands);
    goes_on = results[0].int_at(0) != 0;
    for (std::size_t at = 1; at <= states; ++at) operands[at] = results[at];
    for (std::size_t at = 0; at < scans.size(); ++at) scans[at].push_back(with_leading_axis(results[1 + states + at]));
  }

  Tensors outputs(operands.begin() + 1, operands.begin() + 1 + static_cast<std::ptrdiff_t>(states));
  for (const Tensors& scan : scans) {
    outputs.push_back(scan.empty() ? empty_tensor(call.outputs()[outputs.size()])
                                   : concatenated(call.session(), scan, 0));
  }
  return outputs;
}

}  // namespace

extern const Kernel loop_kernel = kernel_of<Loop, compute>(Elements::any);

}  // namespace onnx2ir::runtime
