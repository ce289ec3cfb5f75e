#include <algorithm>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/reshaping.hpp"

namespace onnx2ir::passes {
namespace {

/// What a single fold may add to the .bin.
constexpr std::size_t kGrowthBudget = kSmallConstant * sizeof(float);

/// The inputs may have become constant since the layer's types were inferred.
Types current_types(const Layer& layer) {
  std::vector<const Facts*> facts;
  for (const Value input : layer.inputs()) facts.push_back(&input.facts());
  return layer.op().infer(Operands(facts));
}

bool is_foldable(const Layer& layer) {
  return !layer.traits().opaque && std::ranges::all_of(layer.inputs(), &Value::constant);
}

std::size_t static_bytes(const TensorType& type) {
  return type.is_static() ? byte_size(type.element, type.shape->to_ints()) : 0;
}

/// Whether the constant leaves the file once its readers are folded, without their results outgrowing it together.
/// Weights that are cut into pieces by several Slices do.
bool is_used_up(Value constant) {
  constexpr std::size_t kMostReaders = 64;
  if (has_one_reader(constant)) return true;
  if (constant.uses().size() > kMostReaders) return false;
  std::size_t results = 0;
  for (const Use& use : constant.uses()) {
    if (!is_foldable(*use.layer)) return false;
    for (const Value output : use.layer->outputs()) results += static_bytes(output.type());
  }
  return results <= constant.constant()->byte_size();
}

bool is_within_budget(const Layer& layer, const Types& outputs) {
  std::size_t room = kGrowthBudget;
  for (const Value input : layer.inputs()) room += is_used_up(input) ? input.constant()->byte_size() : 0;
  std::size_t needed = 0;
  for (const TensorType& type : outputs) needed += static_bytes(type);
  return needed <= room;
}

}  // namespace

Values fold_constants(Builder& b, const Layer& layer) {
  if (!is_foldable(layer)) return {};
  const Types types = current_types(layer);
  if (!layer.traits().only_reshapes && !is_within_budget(layer, types)) return {};
  Values constants;
  for (Tensor& result : evaluate_constants(layer.op(), layer.inputs(), types).value_or(Tensors())) {
    constants.push_back(b.constant(std::move(result)));
  }
  return constants;
}

}  // namespace onnx2ir::passes
