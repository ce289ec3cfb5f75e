#include "runtime/executor.hpp"

#include <unordered_map>

#include "ir/layers/basic.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/kernel_table.hpp"
#include "support/text.hpp"

namespace onnx2ir::runtime {
namespace {

bool is_boundary(const Layer& layer) { return layer.as<Input>() != nullptr || layer.as<Output>() != nullptr; }

template <class Work>
auto within_layer(const Layer& layer, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.within(describe(layer));
  }
}

Tensors compute(Session& session, const Layer& layer, const Tensors& operands) {
  if (const auto* constant = layer.as<Constant>()) return {constant->value};
  Tensors results = evaluate(session, layer.op(), operands);
  require(results.size() == layer.output_count(), "gives {} outputs instead of {}", results.size(),
          layer.output_count());
  return results;
}

}  // namespace

bool needs_kernel(const Layer& layer) { return !is_boundary(layer) && layer.as<Constant>() == nullptr; }

void require_kernels(const Graph& graph) {
  for_each_layer(graph, [](const Layer& layer) {
    if (needs_kernel(layer)) within_layer(layer, [&] { required_kernel(layer.op().name()); });
  });
}

Executor::Executor(const Graph& graph) : graph_(&graph) {
  require_kernels(graph);
  std::unordered_map<Value, std::size_t, Value::Hash> slots;
  for (const Layer* input : graph.inputs()) slots.emplace(input->output(), slots.size());
  for (const Layer& layer : graph) {
    if (is_boundary(layer)) continue;
    Step& step = steps_.emplace_back(Step{&layer, {}, slots.size(), {}});
    for (const Value input : layer.inputs()) step.inputs.push_back(slots.at(input));
    for (const Value output : layer.outputs()) slots.emplace(output, slots.size());
  }
  for (const Layer* output : graph.outputs()) outputs_.push_back(slots.at(output->input(0)));
  slot_count_ = slots.size();

  std::vector<bool> needed_later(slot_count_);
  for (const std::size_t slot : outputs_) needed_later[slot] = true;
  for (std::size_t at = steps_.size(); at-- > 0;) {
    Step& step = steps_[at];
    const auto touch = [&](std::size_t slot) {
      if (!needed_later[slot]) step.finished.push_back(slot);
      needed_later[slot] = true;
    };
    for (const std::size_t slot : step.inputs) touch(slot);
    for (std::size_t index = 0; index < step.layer->output_count(); ++index) touch(step.first_output + index);
  }
}

void Executor::check_inputs(const Tensors& inputs) const {
  if (inputs.size() != graph_->inputs().size()) {
    fail("the model takes {}, but is given {}", counted(graph_->inputs().size(), "input"), inputs.size());
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Layer& input = *graph_->inputs()[index];
    const TensorType& declared = input.output().type();
    const TensorType given = inputs[index].type();
    if (given.element != declared.element || (declared.shape && !declared.shape->may_equal(*given.shape))) {
      fail("input {} is {}, but must be {}", quote(input.name()), given, declared);
    }
  }
}

Tensors Executor::run(Session& session, Tensors inputs, const Observer& observe) const {
  check_inputs(inputs);
  Tensors values = std::move(inputs);
  values.resize(slot_count_);
  const auto collect = [&values](const Slots& slots) {
    Tensors tensors;
    tensors.reserve(slots.size());
    for (const std::size_t slot : slots) tensors.push_back(values[slot]);
    return tensors;
  };
  for (const Step& step : steps_) {
    Tensors results = within_layer(*step.layer, [&] { return compute(session, *step.layer, collect(step.inputs)); });
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (observe) observe(step.layer->output(index), results[index]);
      values[step.first_output + index] = std::move(results[index]);
    }
    for (const std::size_t slot : step.finished) values[slot] = Tensor();
  }
  return collect(outputs_);
}

}  // namespace onnx2ir::runtime
