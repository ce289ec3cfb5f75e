// OpenVINO compiles neighbouring elementwise layers into one kernel. Some of them compute in their operand's register
// there, which spoils it for the layers that read it later.

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"

namespace onnx2ir::opset {

/// It needs no infinite constant, which a change of precision could make finite. An operand with one reader is at risk
/// too, since OpenVINO drops the casts before it.
Values classify_by_comparing(Builder& b, const Layer& layer) {
  const bool seeks_nan = is_activation(layer, Activation::Function::is_nan);
  if (!seeks_nan && !is_activation(layer, Activation::Function::is_inf)) return {};
  const Value x = layer.input(0);
  const Value is_number = b.equal(x, x);
  if (seeks_nan) return {b.logical_not(is_number)};
  const Value zero_if_finite = b.sub(x, x);
  return {b.logical_and(is_number, b.logical_not(b.equal(zero_if_finite, zero_if_finite)))};
}

Values copy_before_erf(Builder& b, const Layer& layer) {
  if (!is_activation(layer, Activation::Function::erf) || has_one_reader(layer.input(0))) return {};
  return {b.emit(layer.op(), {b.max(layer.input(0), layer.input(0))})};
}

}  // namespace onnx2ir::opset
