// Layers of ordinary networks that older releases have, but not in every form.

#include <algorithm>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "converter/targets/rewrites.hpp"
#include "ir/layers/attention.hpp"
#include "ir/layers/quantization.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "mapping/recurrence.hpp"

namespace onnx2ir::opset {
namespace {

/// The Dequantize or Cast once more, with its integer constants of this width in twice as many bits.
Values with_constants_widened(Builder& b, const Layer& layer, std::size_t width) {
  using enum ElementType;
  const auto is_packed = [width](Value x) {
    return x.constant() != nullptr && is_integer(x.element()) && bit_width(x.element()) == width;
  };
  if (!layer.is<Dequantize, Cast>() || std::ranges::none_of(layer.inputs(), is_packed)) return {};
  const auto [with_sign, without_sign] = width == 2 ? std::pair(i4, u4) : std::pair(i8, u8);
  Values inputs = layer.inputs();
  for (Value& input : inputs) {
    if (!is_packed(input)) continue;
    const ElementType wider = is_unsigned(input.element()) ? without_sign : with_sign;
    const std::optional<Tensors> widened = evaluate_constants(Cast{wider}, {input}, {{wider, input.shape()}});
    require(widened.has_value(), "its {}-bit weights are too large to be widened", width);
    input = b.constant(widened->front());
  }
  return b.emit_all(layer.op(), inputs);
}

}  // namespace

/// The layers of a network share their mask, and so its broadcast.
Values complete_attention_mask(Builder& b, const Layer& layer) {
  static constexpr std::string_view kWholeMask = "onnx2ir/whole_mask";
  const Value mask = layer.is<Attention>() ? layer.optional_input(3) : Value();
  if (!mask) return {};
  const Shape scores{layer.input(0).dim(-2), layer.input(1).dim(-2)};
  const auto is_short = [&](std::int64_t axis) { return mask.dim(axis) == 1 && scores[axis + 2] != 1; };
  if (!is_short(-2) && !is_short(-1)) return {};
  const Shape whole = broadcast(mask.shape(), scores);
  // One with that name was added here, and so comes before this layer.
  const auto earlier = std::ranges::find_if(mask.uses(), [&whole](const Use& use) {
    return use.layer->is<Broadcast>() && use.layer->name() == kWholeMask && use.layer->output().shape() == whole;
  });
  Values inputs = layer.inputs();
  if (earlier != mask.uses().end()) {
    inputs[3] = earlier->layer->output();
  } else {
    inputs[3] = b.broadcast(mask, b.concat({b.dim(inputs[0], -2), b.dim(inputs[1], -2)}));
    inputs[3].producer().set_name(std::string(kWholeMask));
  }
  return b.emit_all(layer.op(), inputs);
}

Values expand_uneven_attention(Builder& b, const Layer& layer) {
  const bool is_uneven = layer.is<Attention>() && !layer.input(0).dim(-1).may_equal(layer.input(2).dim(-1));
  return is_uneven ? expand_attention(b, layer) : Values();
}

Values spell_out_recurrence(Builder& b, const Layer& layer) {
  const auto* sequence = layer.as<RecurrentSequence>();
  if (sequence == nullptr) return {};
  const RecurrentCell& cell = sequence->cell;
  const bool is_plain = cell.clip == 0 && cell.activations == RecurrentCell::default_activations(cell.kind) &&
                        layer.input(0).dim(0).is_static() &&
                        std::all_of(layer.inputs().end() - 3, layer.inputs().end(), is_stored);
  return is_plain ? Values() : mapping::Recurrence::of(*sequence).emit_sequence(b, layer.inputs());
}

/// These releases have the first of two 4-bit numbers in the high half of their byte.
Values widen_four_bit_constants(Builder& b, const Layer& layer) { return with_constants_widened(b, layer, 4); }

/// OpenVINO has no signed ones, and has changed the order of the unsigned ones within their byte.
Values widen_two_bit_constants(Builder& b, const Layer& layer) { return with_constants_widened(b, layer, 2); }

Values resample_as_floats(Builder& b, const Layer& layer) {
  if (!layer.is<Resample>() || is_float(layer.output().element()) || bit_width(layer.output().element()) > 16 ||
      layer.output().element() == ElementType::boolean) {
    return {};
  }
  b.keep_precision();
  Values inputs = layer.inputs();
  inputs[0] = b.cast(inputs[0], ElementType::f32);
  return {b.cast(b.emit(layer.op(), inputs), layer.output().element())};
}

/// Every axis after the second has to have two elements, even if it is not padded.
Values reflect_by_gathering(Builder& b, const Layer& layer) {
  const auto* pad = layer.as<Pad>();
  if (pad == nullptr || pad->mode != Pad::Mode::reflect || !layer.output().type().is_static()) return {};
  Value x = layer.input(0);
  const std::optional<Ints> begin = constant_ints(layer.input(1));
  if (!begin || std::ranges::count(x.shape(), 1) == 0) return {};
  for (std::int64_t axis = 0; axis < std::ssize(*begin); ++axis) {
    if ((*begin)[axis] == 0 && layer.output().dim(axis) == x.dim(axis)) continue;
    const Value last = b.sub(b.dim(x, axis), 1);
    const Value places = b.apply(Activation::Function::abs, b.sub(b.iota(b.dim(layer.output(), axis)), (*begin)[axis]));
    x = b.gather(x, b.max(b.min(places, b.sub(b.mul(last, 2), places)), 0), axis);
  }
  return {x};
}

}  // namespace onnx2ir::opset
