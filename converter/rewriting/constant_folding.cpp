#include "converter/rewriting/constant_folding.hpp"

#include <algorithm>
#include <utility>

#include "converter/rewriting/deferred_tensor.hpp"
#include "ir/layers/quantization.hpp"
#include "ir/layers/reshaping.hpp"
#include "runtime/evaluate.hpp"

namespace onnx2ir {
namespace {

/// No fold may turn a few bytes of a model into more than this.
constexpr std::size_t kMostGrowth = std::size_t{1} << 30U;

/// A size that depends on the data counts as small: it is found out by computing it.
bool is_small(const TensorType& type) {
  return !type.is_static() || std::cmp_less_equal(type.shape->element_count().value(), kSmallConstant);
}

bool all_small(const Values& inputs, const Types& outputs) {
  return std::ranges::all_of(inputs, [](Value input) { return input.constant()->size() <= kSmallConstant; }) &&
         std::ranges::all_of(outputs, is_small);
}

/// However few they are, levels stay levels: that is how OpenVINO learns to compute with them.
bool widens_levels(const Op& op, const Values& inputs) {
  return op.as<Dequantize>() != nullptr && inputs[0].rank() > 0 && bit_width(inputs[0].element()) < 32;
}

}  // namespace

std::optional<Tensors> evaluate_constants(const Op& op, const Values& inputs, const Types& outputs) {
  const bool is_static = std::ranges::all_of(outputs, &TensorType::is_static);
  if (op.traits().only_reshapes && is_static)
    return Tensors{inputs.front().constant()->reshaped(outputs[0].shape->to_ints())};
  if (op.traits().opaque || widens_levels(op, inputs) || !runtime::has_kernel(op)) return std::nullopt;
  Tensors tensors;
  tensors.reserve(inputs.size());
  std::size_t allowed = kMostGrowth;
  for (const Value input : inputs) allowed += 8 * tensors.emplace_back(*input.constant()).byte_size();
  if (all_small(inputs, outputs)) return runtime::evaluate(op, tensors);
  if (!is_static) return std::nullopt;

  Tensors results;
  for (const TensorType& type : outputs) {
    if (byte_size(type.element, type.shape->to_ints()) > allowed) return std::nullopt;
    results.push_back(deferred_tensor(op, tensors, results.size(), type));
  }
  return results;
}

std::optional<Tensors> ConstantFolding::fold(const Op& op, const Values& inputs, const Types& outputs) {
  const bool now = policy_ == Policy::everything || op.traits().only_reshapes || all_small(inputs, outputs);
  return now ? evaluate_constants(op, inputs, outputs) : std::nullopt;
}

bool ConstantFolding::replace_with_constants() {
  if (policy_ == Policy::annotate) return false;
  ++replaced_;
  return true;
}

}  // namespace onnx2ir
