// Convolutions that OpenVINO would get wrong.

#include "ir/layers/convolution.hpp"

#include <algorithm>
#include <utility>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::opset {
namespace {

using Operation = Eltwise::Operation;

/// Whether the value is a product with a constant that must stay out of the weights: it varies along the last axes and
/// would broadcast to the kernel, or it makes the other factor larger.
bool has_misleading_factor(Value value, const Ints& kernel, bool whatever_its_size) {
  const auto fits = [&](Value factor) {
    if (factor.constant() == nullptr) return false;
    const std::size_t count = std::min(factor.rank(), kernel.size());
    const Shape spatial = factor.shape().part(factor.rank() - count, factor.rank());
    return spatial.element_count() != 1 &&
           std::equal(spatial.rbegin(), spatial.rend(), kernel.rbegin(), [&](const Dim& size, std::int64_t taps) {
             return whatever_its_size || size == 1 || size == taps;
           });
  };
  for (;;) {
    const Layer& producer = value.producer();
    if (!is_eltwise(producer, Operation::mul) && !is_eltwise(producer, Operation::div)) return false;
    if (std::ranges::any_of(producer.inputs(), fits)) return true;
    if (std::ranges::none_of(producer.inputs(), &Value::constant)) return false;
    value = producer.input(producer.input(0).constant() != nullptr ? 1 : 0);
    if (value.type().shape && !value.shape().may_equal(producer.output().shape())) return true;
  }
}

/// Null for any layer but the two convolutions.
const Window* window_of(const Layer& layer) {
  if (const auto* convolution = layer.as<Convolution>()) return &convolution->window;
  const auto* deconvolution = layer.as<Deconvolution>();
  return deconvolution != nullptr ? &deconvolution->window : nullptr;
}

Values behind_shield(Builder& b, const Layer& layer) {
  Values inputs = layer.inputs();
  inputs[0] = shielded(b, inputs[0]);
  return b.emit_all(layer.op(), inputs);
}

/// Whether one of the elementwise layers that lead to x may turn zeros into an infinity or NaN.
bool may_divide_by_zero(Value x, int depth = 6) {
  const Layer& layer = x.producer();
  if (depth == 0 || !layer.traits().elementwise) return false;
  if (is_eltwise(layer, Eltwise::Operation::div) && layer.input(1).constant() == nullptr) return true;
  if (is_eltwise(layer, Eltwise::Operation::pow) && single_number(layer.input(1)).value_or(-1) < 0) return true;
  return is_activation(layer, Activation::Function::log) ||
         std::ranges::any_of(layer.inputs(), [depth](Value input) { return may_divide_by_zero(input, depth - 1); });
}

}  // namespace

/// OpenVINO moves any factor that broadcasts to the weights into them.
Values shield_spatial_factors(Builder& b, const Layer& layer) {
  const Window* window = window_of(layer);
  return window != nullptr && has_misleading_factor(layer.input(0), window->kernel, false) ? behind_shield(b, layer)
                                                                                           : Values();
}

/// Older releases try that even if it does not.
Values shield_all_spatial_factors(Builder& b, const Layer& layer) {
  const Window* window = window_of(layer);
  return window != nullptr && has_misleading_factor(layer.input(0), window->kernel, true) ? behind_shield(b, layer)
                                                                                          : Values();
}

/// OpenVINO subtracts the Pad from the layer's own padding, which is right only for a stride of 1.
Values shield_padded_deconvolution(Builder& b, const Layer& layer) {
  return layer.is<Deconvolution>() && layer.input(0).made_by<Pad>() != nullptr ? behind_shield(b, layer) : Values();
}

/// OpenVINO takes the Pad for the layer's own padding, whose zeros do not count.
Values shield_padded_maximum(Builder& b, const Layer& layer) {
  const bool is_max = layer.is<Pooling>() && layer.as<Pooling>()->method == Pooling::Method::max;
  return is_max && layer.input(0).made_by<Pad>() != nullptr ? behind_shield(b, layer) : Values();
}

/// One-hot filters move each tap into a channel of its own, or back, and a MatMul does the rest.
Values convolve_by_product(Builder& b, const Layer& layer) {
  const Window* window = window_of(layer);
  if (window == nullptr || layer.input(1).type().is_static()) return {};
  const Value x = layer.input(0);
  const Value weights = layer.input(1);
  const std::int64_t taps = element_count(window->kernel);
  const Value places = b.iota(b.list({taps}));
  const Value one_hot = b.reshape(b.cast(b.equal(b.unsqueeze(places, {1}), places), x.element()),
                                  b.concat({b.list({taps, 1}), b.list(window->kernel)}));
  const auto sizes_of = [&b](Value image) { return b.dims(image, index_range(2, image.rank())); };
  const auto in_groups = [&](Value image, std::int64_t groups) {
    return b.reshape(image,
                     b.concat({b.dim(x, 0), b.list({groups, -1}), b.dim_product(image, index_range(2, image.rank()))}));
  };
  const auto as_images = [&](Value y, Value channels, Value sizes) {
    return b.reshape(y, b.concat({b.list({-1}), channels, sizes}));
  };
  const auto matrices = [&](std::int64_t groups) {
    return b.reshape(weights, b.concat({b.list({groups, -1}), b.dim_product(weights, index_range(1, weights.rank()))}));
  };
  if (const auto* op = layer.as<Convolution>()) {
    const Value patches = b.emit(Convolution{*window}, {as_images(x, b.list({1}), sizes_of(x)), one_hot});
    return {as_images(b.matmul(matrices(op->groups), in_groups(patches, op->groups)), b.dim(weights, 0),
                      sizes_of(patches))};
  }
  const Deconvolution& op = *layer.as<Deconvolution>();
  const Value patches =
      as_images(b.matmul(matrices(op.groups), in_groups(x, op.groups), true), b.list({taps}), sizes_of(x));
  const Value y = b.emit(Deconvolution{*window, 1, op.output_padding}, {patches, one_hot});
  return {as_images(y, b.mul(b.dim(weights, 1), op.groups), sizes_of(y))};
}

/// Some of the plugin's convolutions misplace the windows that lie wholly in the padding. OpenVINO also hands the
/// stride of a pointwise convolution to the one before it, whatever its padding.
Values separate_wide_padding(Builder& b, const Layer& layer) {
  const auto* convolution = layer.as<Convolution>();
  if (convolution == nullptr) return {};
  Convolution unpadded = *convolution;
  Window& window = unpadded.window;
  bool is_wide = false;
  Ints begin{0, 0};
  Ints end{0, 0};
  for (std::size_t axis = 0; axis < window.rank(); ++axis) {
    begin.push_back(std::exchange(window.pads_begin[axis], 0));
    end.push_back(std::exchange(window.pads_end[axis], 0));
    is_wide = is_wide || std::max(begin.back(), end.back()) >= window.span(axis);
  }
  if (!is_wide || window.auto_pad != Window::AutoPad::none) return {};
  Values inputs = layer.inputs();
  inputs[0] = shielded(b, b.pad(inputs[0], begin, end));
  return b.emit_all(std::move(unpadded), inputs);
}

/// With AVX-512 the plugin misreads one channel if a stride leaves a single column. One step needs no stride.
Values drop_unused_stride(Builder& b, const Layer& layer) {
  const auto* convolution = layer.as<Convolution>();
  if (convolution == nullptr || convolution->window.strides.back() == 1) return {};
  const Value x = layer.input(0);
  if (x.dim(1) != 1 || layer.output().dim(-1) != 1 || !x.dim(-1).is_static()) return {};
  Convolution plain = *convolution;
  Window& window = plain.window;
  const std::int64_t covered = window.span(window.rank() - 1) - window.pads_begin.back();
  if (window.auto_pad != Window::AutoPad::none || covered <= 0) return {};
  window.strides.back() = 1;
  window.pads_end.back() = std::max<std::int64_t>(covered - x.dim(-1).value(), 0);
  Values inputs = layer.inputs();
  if (covered < x.dim(-1).value()) inputs[0] = b.slice(x, -1, 0, covered);
  return b.emit_all(std::move(plain), inputs);
}

/// The same fault, where the width is not known: the plugin's kernel for it is chosen for one input channel alone.
Values add_idle_channel(Builder& b, const Layer& layer) {
  const auto* convolution = layer.as<Convolution>();
  if (convolution == nullptr || convolution->window.strides.back() == 1) return {};
  const Value x = layer.input(0);
  if (layer.input(1).dim(1) != 1 || convolution->groups != 1 || x.dim(-1).is_static()) return {};
  Ints end(x.rank());
  end[1] = 1;
  return b.emit_all(layer.op(),
                    {shielded(b, b.pad(x, Ints(x.rank()), end)), b.pad(layer.input(1), Ints(x.rank()), end)});
}

/// The plugin stores channels in blocks, computes on the spare ones too, and then multiplies those by 0.
Values fill_channel_blocks(Builder& b, const Layer& layer) {
  constexpr std::int64_t kBlock = 16;
  const auto* op = layer.as<Deconvolution>();
  if (op == nullptr || op->groups != 1 || !layer.input(1).dim(0).is_static() || !may_divide_by_zero(layer.input(0)))
    return {};
  const std::int64_t spare = (kBlock - layer.input(1).dim(0).value() % kBlock) % kBlock;
  if (spare == 0) return {};
  Values inputs = layer.inputs();
  for (const std::size_t index : {0, 1}) {
    Ints amounts(inputs[index].rank());
    amounts[1 - index] = spare;
    inputs[index] = b.pad(inputs[index], Ints(amounts.size()), amounts);
  }
  return {b.emit(*op, inputs)};
}

}  // namespace onnx2ir::opset
