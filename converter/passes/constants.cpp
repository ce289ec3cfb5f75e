#include <algorithm>

#include "converter/passes/constant_folder.hpp"
#include "converter/passes/patterns.hpp"
#include "converter/passes/rewrites.hpp"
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

/// An input that another layer reads stays in the file, so only the others make room for the result.
bool is_within_budget(const Layer& layer, const Types& outputs) {
  std::size_t room = kGrowthBudget;
  for (const Value input : layer.inputs()) room += has_one_reader(input) ? input.constant()->byte_size() : 0;
  std::size_t needed = 0;
  for (const TensorType& type : outputs)
    needed += type.is_static() ? byte_size(type.element, type.shape->to_ints()) : 0;
  return needed <= room;
}

}  // namespace

Values fold_constants(Builder& b, const Layer& layer) {
  if (layer.op().is_opaque() || !std::ranges::all_of(layer.inputs(), &Value::constant)) return {};
  const Types types = current_types(layer);
  if (!only_reshapes(layer.op()) && !is_within_budget(layer, types)) return {};
  Values constants;
  for (Tensor& result : evaluate_constants(layer.op(), layer.inputs(), types).value_or(Tensors())) {
    constants.push_back(b.constant(std::move(result)));
  }
  return constants;
}

}  // namespace onnx2ir::passes
