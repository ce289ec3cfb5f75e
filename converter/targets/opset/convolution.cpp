// Convolutions that OpenVINO would get wrong.

#include "ir/layers/convolution.hpp"

#include <algorithm>
#include <utility>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"

namespace onnx2ir::opset {
namespace {

using Operation = Eltwise::Operation;

/// Whether the value is a product with a constant that must stay out of the weights: it varies along the last axes and
/// would broadcast to the kernel, or it makes the other factor larger.
bool has_misleading_factor(Value value, const Ints& kernel) {
  const auto fits = [&kernel](Value factor) {
    if (factor.constant() == nullptr) return false;
    const std::size_t count = std::min(factor.rank(), kernel.size());
    const Shape spatial = factor.shape().part(factor.rank() - count, factor.rank());
    return spatial.element_count() != 1 &&
           std::equal(spatial.rbegin(), spatial.rend(), kernel.rbegin(),
                      [](const Dim& size, std::int64_t taps) { return size == 1 || size == taps; });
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

}  // namespace

/// OpenVINO moves any factor that broadcasts to the weights into them.
Values shield_spatial_factors(Builder& b, const Layer& layer) {
  const auto* convolution = layer.as<Convolution>();
  const auto* deconvolution = layer.as<Deconvolution>();
  if (convolution == nullptr && deconvolution == nullptr) return {};
  const Window& window = convolution != nullptr ? convolution->window : deconvolution->window;
  if (!has_misleading_factor(layer.input(0), window.kernel)) return {};
  Values inputs = layer.inputs();
  inputs[0] = shielded(b, inputs[0]);
  return b.emit_all(layer.op(), inputs);
}

/// With a dynamic size, one of the plugin's convolutions misplaces the windows that lie wholly in the padding.
Values separate_wide_padding(Builder& b, const Layer& layer) {
  const auto* convolution = layer.as<Convolution>();
  if (convolution == nullptr || layer.input(0).type().is_static()) return {};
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

}  // namespace onnx2ir::opset
