// One step of a training optimiser, which is plain arithmetic once the gradients are given.
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// The learning rate and the number of earlier steps, in the weights' type; one tensor of weights, its gradient with
/// the penalty added, and what the optimiser remembers of it.
struct Update {
  Value rate;
  Value steps;
  Value weights;
  Value gradient;
  Values memory;
};

/// Gives the new weights, and then the new memory.
using Optimizer = Values (*)(Builder&, const OnnxNode&, const Update&);

Values adagrad(Builder& b, const OnnxNode& node, const Update& old) {
  const Value rate = b.div(old.rate, b.add(b.mul(old.steps, node.number("decay_factor", 0)), 1));
  const Value squares = b.add(old.memory[0], b.mul(old.gradient, old.gradient));
  const Value spread = b.add(b.sqrt(squares), node.number("epsilon", 1e-6F));
  return {b.sub(old.weights, b.div(b.mul(rate, old.gradient), spread)), squares};
}

Values adam(Builder& b, const OnnxNode& node, const Update& old) {
  const double alpha = node.number("alpha", 0.9F);
  const double beta = node.number("beta", 0.999F);
  const Value mean = b.add(b.mul(old.memory[0], alpha), b.mul(old.gradient, 1 - alpha));
  const Value squares = b.add(b.mul(old.memory[1], beta), b.mul(b.mul(old.gradient, old.gradient), 1 - beta));
  const auto warmth = [&](double decay) { return b.sub(1, b.eltwise(Eltwise::Operation::pow, decay, old.steps)); };
  const Value rate = b.mul(old.rate, b.select(b.less(0, old.steps), b.div(b.sqrt(warmth(beta)), warmth(alpha)), 1));
  const Value step = b.div(b.mul(rate, mean), b.add(b.sqrt(squares), node.number("epsilon", 1e-6F)));
  return {b.mul(b.sub(old.weights, step), 1 - node.number("norm_coefficient_post", 0)), mean, squares};
}

Values momentum(Builder& b, const OnnxNode& node, const Update& old) {
  const float alpha = node.required<float>("alpha");
  const Value push = b.select(b.less(0, old.steps), b.mul(old.gradient, node.required<float>("beta")), old.gradient);
  const Value velocity = b.add(b.mul(old.memory[0], alpha), push);
  const bool looks_ahead = node.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
  const Value direction = looks_ahead ? b.add(old.gradient, b.mul(velocity, alpha)) : velocity;
  return {b.sub(old.weights, b.mul(old.rate, direction)), velocity};
}

/// After the rate and the count come all weights, then all gradients, then each kind of memory. So do the outputs.
template <Optimizer Step, std::size_t KindsOfMemory>
Values optimize(Builder& b, const OnnxNode& node) {
  constexpr std::size_t kKinds = 2 + KindsOfMemory;
  require(node.input_count() > 2 && (node.input_count() - 2) % kKinds == 0, "needs {} inputs for each tensor", kKinds);
  const std::size_t count = (node.input_count() - 2) / kKinds;
  Values outputs(count * (1 + KindsOfMemory));
  for (std::size_t index = 0; index < count; ++index) {
    const auto operand = [&](std::size_t kind) { return node.input(2 + kind * count + index); };
    const Value weights = operand(0);
    Update old{b.cast(node.input(0), weights.element()), b.cast(node.input(1), weights.element()), weights,
               b.add(b.mul(weights, node.number("norm_coefficient", 0)), operand(1))};
    for (std::size_t kind = 2; kind < kKinds; ++kind) old.memory.push_back(operand(kind));
    const Values results = Step(b, node, old);
    for (std::size_t kind = 0; kind < results.size(); ++kind) outputs[kind * count + index] = results[kind];
  }
  return outputs;
}

}  // namespace

std::span<const Row> optimizers_rows() {
  static constexpr std::array kRows{
      Row{"ai.onnx.preview.training.Adagrad", {1}, optimize<adagrad, 1>, "Eltwise, Activation"},
      Row{"ai.onnx.preview.training.Adam", {1}, optimize<adam, 2>, "Eltwise, Activation, Select"},
      Row{"ai.onnx.preview.training.Momentum", {1}, optimize<momentum, 1>, "Eltwise, Select"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
