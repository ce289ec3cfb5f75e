#include "converter/rewriting/patterns.hpp"

#include <algorithm>
#include <unordered_set>

#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"

namespace onnx2ir {

bool is_eltwise(const Layer& layer, Eltwise::Operation operation) {
  const auto* eltwise = layer.as<Eltwise>();
  return eltwise != nullptr && eltwise->operation == operation;
}

bool is_activation(const Layer& layer, Activation::Function function) {
  const auto* activation = layer.as<Activation>();
  return activation != nullptr && activation->function == function;
}

bool is_all(Value value, double number) {
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || tensor->size() > kSmallConstant) return false;
  for (std::size_t index = 0; index < tensor->size(); ++index) {
    if (tensor->double_at(index) != number) return false;
  }
  return true;
}

std::optional<double> single_number(Value value) {
  const Tensor* tensor = value.constant();
  return tensor != nullptr && tensor->size() == 1 ? std::optional(tensor->double_at(0)) : std::nullopt;
}

std::optional<Ints> constant_ints(Value value) {
  return value.constant() != nullptr ? std::optional(value.constant()->to_ints()) : std::nullopt;
}

bool same_shape(Value a, Value b) { return a.type().shape && a.type().shape == b.type().shape; }

bool has_one_reader(Value value) {
  const std::span<const Use> uses = value.uses();
  return !uses.empty() && std::ranges::all_of(uses, [&uses](const Use& use) { return use.layer == uses[0].layer; });
}

bool needs_only_constants(const Layer& layer) {
  constexpr std::size_t kMostLayers = 64;
  std::vector<const Layer*> open{&layer};
  std::unordered_set<const Layer*> seen;
  while (!open.empty() && seen.size() < kMostLayers) {
    const Layer& next = *open.back();
    open.pop_back();
    if (next.is<Input>() || next.traits().random || next.traits().stateful) return false;
    for (const Value input : next.inputs()) {
      if (seen.insert(&input.producer()).second) open.push_back(&input.producer());
    }
  }
  return open.empty();
}

}  // namespace onnx2ir
