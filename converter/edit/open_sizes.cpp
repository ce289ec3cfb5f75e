#include "converter/edit/open_sizes.hpp"

#include <algorithm>
#include <unordered_map>

#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"

namespace onnx2ir {
namespace {

/// Repeats a graph's layers on inputs of the given sizes, and compares the types.
class SizePropagation {
 public:
  explicit SizePropagation(GivenSizes& sizes) : sizes_(sizes) {}

  void visit(const Layer& layer) {
    if (layer.is<Output>()) return;
    const Values outputs = repeat(layer);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const Value symbolic = layer.output(index);
      const Value known = twins_[symbolic] = outputs[index];
      if (!symbolic.type().shape || !known.type().shape) continue;
      sizes_.learn(symbolic.shape(), known.shape());
      // A layer with a body or with rearranged operands repeats the types that it was made with.
      if (!known.type().is_static()) known.refine({sizes_.resolve(symbolic.type())});
    }
  }

 private:
  Values repeat(const Layer& layer) {
    if (layer.is<Input>()) return {trial_.add_input(layer.name(), sizes_.resolve(layer.output().type()))};
    if (const auto* constant = layer.as<Constant>()) return {builder_.constant(constant->value)};
    Values inputs = layer.inputs();
    for (Value& input : inputs) input = twins_.at(input);
    return builder_.emit_all(layer.op(), std::move(inputs));
  }

  GivenSizes& sizes_;
  Graph trial_;
  ConstantFolding folding_{ConstantFolding::Policy::annotate};
  Builder builder_{trial_, &folding_};
  std::unordered_map<Value, Value, Value::Hash> twins_;
};

}  // namespace

bool has_open_sizes(const PortEdits& ports) {
  return std::ranges::any_of(ports.inputs, [](const auto& port) { return !port.second.open_axes.empty(); });
}

GivenSizes reopen_sizes(const PortEdits& ports, frontend::Model& model) {
  GivenSizes sizes;
  for (frontend::ValueInfo& input : model.graph.inputs) {
    const auto port = ports.inputs.find(input.name);
    if (port == ports.inputs.end() || !input.type.shape) continue;
    const Shape given = *input.type.shape;
    for (const std::size_t axis : port->second.open_axes) input.type.shape->at(axis) = Dim::unknown_size();
    sizes.learn(*input.type.shape, given);
  }
  return sizes;
}

void propagate_given_sizes(Graph& graph) {
  if (graph.given_sizes.empty()) return;
  SizePropagation propagation(graph.given_sizes);
  for (const Layer& layer : graph) propagation.visit(layer);
}

}  // namespace onnx2ir
