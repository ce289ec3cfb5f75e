// Fusions into the layers that have weights: Convolution, Deconvolution and MatMul.

#include <algorithm>

#include "converter/passes/channel_affine.hpp"
#include "converter/passes/passes.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::passes {
namespace {

/// Moving a shift through a layer sums over its weights, which takes them into memory.
constexpr std::size_t kMostWeightsToSum = 1U << 20U;

/// Scaling large weights that another layer reads too would store them twice.
bool may_scale_weights(const Layer& layer) {
  const Tensor* weights = layer.input(1).constant();
  return weights != nullptr && (layer.input(1).has_one_use() || weights->size() <= kSmallConstant);
}

/// `linear` once more, under its own name, on other operands.
Value rebuild(Builder& b, const Layer& linear, Value x, Value weights, Value bias) {
  const Value result = b.emit(linear.op(), bias ? Values{x, weights, bias} : Values{x, weights});
  result.producer().set_name(linear.name());
  result.producer().set_origin(linear.origin());
  return result;
}

/// Moves an affine layer into the linear one before it, if it scales or if it only shifts.
Values fuse_affine_after(Builder& b, const Layer& layer, bool scaling) {
  const Value between = affine_input(layer);
  if (!between || !between.has_one_use()) return {};
  const Layer& linear = between.producer();
  const std::optional<std::size_t> axis = output_channel_axis(linear);
  const bool shifts_only = is_eltwise(layer, Eltwise::Operation::sum) ||
                           (is_eltwise(layer, Eltwise::Operation::sub) && between == layer.input(0));
  if (!axis || scaling == shifts_only || (scaling && !may_scale_weights(linear))) return {};
  const std::optional<ChannelAffine> affine = as_channel_affine(b, layer, *axis);
  if (!affine) return {};
  const Value weights =
      scaling ? scale_output_channels(b, linear.op(), linear.input(1), affine->scale) : linear.input(1);
  const Value bias = compose(b, {between, {}, linear.optional_input(2)}, *affine).shift;
  const Value fused = rebuild(b, linear, linear.input(0), weights, bias);
  if (!scaling && !linear.optional_input(2)) fused.producer().set_unbiased_name(between.name());
  return {fused};
}

bool varies_by_channel(const Layer& affine) {
  const auto is_list = [](Value input) { return input.constant() != nullptr && input.constant()->size() > 1; };
  return affine.as<ScaleShift>() != nullptr || std::ranges::any_of(affine.inputs(), is_list);
}

/// Whether every output element sees every weight applied to a real input, so that a shift becomes a bias.
bool can_absorb_shift(const Layer& linear) {
  const auto* convolution = linear.as<Convolution>();
  const bool uniform = convolution != nullptr ? !convolution->window.has_padding() : linear.as<MatMul>() != nullptr;
  return uniform && linear.input(1).constant()->size() <= kMostWeightsToSum;
}

/// What a shift of the input channels adds to each output channel.
Value shift_response(Builder& b, const Layer& linear, Value shift) {
  const Value weights = linear.input(1);
  const auto* matmul = linear.as<MatMul>();
  const bool outputs_last = matmul != nullptr && !matmul->transpose_b;
  // On its own constant, so that the weights keep a single reader and their scaling still folds.
  ConstantFolding folding(ConstantFolding::Policy::everything);
  Graph scratch;
  Builder eager(scratch, &folding);
  const Value products =
      scale_input_channels(eager, linear.op(), eager.constant(*weights.constant()), eager.constant(*shift.constant()));
  const Ints axes = outputs_last ? Ints{0} : index_range(1, weights.rank());
  return b.constant(*eager.reduce(Reduce::Operation::sum, products, axes, false).constant());
}

}  // namespace

Values merge_scale_shifts(Builder& b, const Layer& layer) {
  const Value between = affine_input(layer);
  if (!between || !between.has_one_use() || !affine_input(between.producer())) return {};
  // Two plain numbers are cheaper as they are, and are often part of a pattern that the runtime looks for.
  if (!varies_by_channel(layer) && !varies_by_channel(between.producer())) return {};
  const std::optional<ChannelAffine> first = as_channel_affine(b, between.producer(), 1);
  const std::optional<ChannelAffine> second = first ? as_channel_affine(b, layer, 1) : std::nullopt;
  if (!first || !second) return {};
  const auto [x, scale, shift] = compose(b, *first, *second);
  const auto or_filled = [&b, between](Value list, double number) {
    return list ? list : b.filled(between.element(), number, b.dim(between, 1));
  };
  return {b.emit(ScaleShift{}, {x, or_filled(scale, 1), or_filled(shift, 0)})};
}

Values fuse_bias(Builder& b, const Layer& layer) { return fuse_affine_after(b, layer, false); }

Values fuse_scale_after(Builder& b, const Layer& layer) { return fuse_affine_after(b, layer, true); }

Values fuse_scale_before(Builder& b, const Layer& layer) {
  if (!output_channel_axis(layer) || !may_scale_weights(layer)) return {};
  const Value between = layer.input(0);
  const auto* matmul = layer.as<MatMul>();
  if (!between.has_one_use() || (matmul != nullptr && (matmul->transpose_a || between.rank() != 2))) return {};
  const std::optional<ChannelAffine> affine = as_channel_affine(b, between.producer(), 1);
  if (!affine) return {};
  const bool shifts = affine->shift && !is_all(affine->shift, 0);
  if (shifts && !can_absorb_shift(layer)) return {};
  Value bias = layer.optional_input(2);
  if (shifts) bias = compose(b, {between, {}, bias}, {between, {}, shift_response(b, layer, affine->shift)}).shift;
  const Value weights =
      affine->scale ? scale_input_channels(b, layer.op(), layer.input(1), affine->scale) : layer.input(1);
  return {rebuild(b, layer, affine->x, weights, bias)};
}

Values fuse_pad(Builder& b, const Layer& layer) {
  const auto* source = layer.as<Convolution>();
  if (source == nullptr || source->window.auto_pad != Window::AutoPad::none) return {};
  const Layer& padding = layer.input(0).producer();
  const auto* pad = padding.as<Pad>();
  if (pad == nullptr || pad->mode != Pad::Mode::constant || !is_all(padding.input(3), 0)) return {};
  Convolution fused = *source;
  const auto absorb = [](Value given, Ints& pads) {
    const std::optional<Ints> amounts = constant_ints(given);
    if (!amounts || (*amounts)[0] != 0 || (*amounts)[1] != 0 || std::ranges::min(*amounts) < 0) return false;
    std::ranges::transform(pads, std::span(*amounts).subspan(2), pads.begin(), checked_add);
    return true;
  };
  if (!absorb(padding.input(1), fused.window.pads_begin) || !absorb(padding.input(2), fused.window.pads_end)) return {};
  Values inputs = layer.inputs();
  inputs.front() = padding.input(0);
  return {b.emit(fused, inputs)};
}

}  // namespace onnx2ir::passes
