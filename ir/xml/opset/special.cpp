// Random numbers, Fourier transforms and deformable convolutions. Crop mapping files know this family by its name.

#include "ir/layers/deformable.hpp"
#include "ir/layers/fourier.hpp"
#include "ir/layers/random.hpp"

#include <array>

#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

Form random_form(const RandomUniform& layer, const Values& inputs) {
  return {"RandomUniform",
          8,
          {{"output_type", "f32"}, {"op_seed", layer.seed}, {"global_seed", 0}},
          Form::Inputs{inputs[0], Tensor::scalar(ElementType::f32, 0), Tensor::scalar(ElementType::f32, 1)}};
}

Values read_random(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value low = operand(inputs, 1);
  require(is_float(low.element()), "only random floats are supported");
  // Only a pair of zeros asks for any series. The odd factor keeps equal or swapped seeds apart.
  const std::uint64_t mixed = static_cast<std::uint64_t>(source.integer("global_seed", 0)) * 0x9E3779B97F4A7C15U;
  const RandomUniform layer{static_cast<std::int64_t>(mixed + source.integer("op_seed", 0))};
  const Value unit = b.cast(b.emit(layer, {inputs[0]}), low.element());
  const Value range = b.reshape(b.sub(operand(inputs, 2), low), Ints{});
  const Value scaled = b.mul(unit, range);
  return {b.add(scaled, b.reshape(low, Ints{}))};
}

Form dft_form(const Dft& layer, const Values& inputs) {
  return {layer.inverse ? "IDFT" : "DFT",
          7,
          {},
          Form::Inputs{inputs[0], Tensor::list({static_cast<std::int64_t>(layer.axis)})}};
}

Values read_dft(Builder& b, const NetLayer& source, const Values& inputs) {
  require(inputs.size() == 2 && inputs[0].rank() > 0, "only complex numbers without signal_size are supported");
  Value x = inputs[0];
  for (const std::int64_t axis : normalize_axes(constant_operand(inputs, 1).to_ints(), x.rank() - 1)) {
    x = b.emit(Dft{static_cast<std::size_t>(axis), source.type == "IDFT"}, {x});
  }
  return {x};
}

Form stft_form(const Stft& layer, const Values& inputs) {
  const auto scalar = [](std::int64_t number) { return Tensor::list({number}).reshaped({}); };
  return {"STFT",
          15,
          {{"transpose_frames", false}},
          Form::Inputs{inputs[0], inputs[1], scalar(inputs[1].dim(0).value()), scalar(layer.step)}};
}

/// A short window lies in the middle of its frame.
Values read_stft(Builder& b, const NetLayer& source, const Values& inputs) {
  const std::int64_t room = constant_operand(inputs, 2).int_at(0) - inputs[1].dim(0).value();
  const Value window = room == 0 ? inputs[1] : b.pad(inputs[1], {room / 2}, {room - room / 2});
  const bool has_batch = inputs[0].rank() > 1;
  Value y = b.emit(Stft{constant_operand(inputs, 3).int_at(0)},
                   {has_batch ? inputs[0] : b.unsqueeze(inputs[0], {0}), window});
  if (source.flag("transpose_frames")) y = b.swap_axes(y, 1, 2);
  return {has_batch ? y : b.squeeze(y, {0})};
}

Form deformable_form(const DeformableConvolution& layer, const Values& /*inputs*/) {
  const Window& window = layer.convolution.window;
  return {"DeformableConvolution",
          8,
          {{"strides", window.strides},
           {"dilations", window.dilations},
           {"pads_begin", window.pads_begin},
           {"pads_end", window.pads_end},
           {"auto_pad", "explicit"},
           {"group", layer.convolution.groups},
           {"deformable_group", layer.offset_groups},
           {"bilinear_interpolation_pad", !layer.has_hard_border}}};
}

Values read_deformable(Builder& b, const NetLayer& source, const Values& inputs) {
  choice_index(source, "auto_pad", std::to_array<std::string_view>({"explicit", "notset"}));
  const Window window{operand(inputs, 2).shape().part(2, 4).to_ints(), source.integers("strides"),
                      source.integers("dilations"), source.integers("pads_begin"), source.integers("pads_end")};
  return {b.emit(DeformableConvolution{{window, source.integer("group", 1)},
                                       source.integer("deformable_group", 1),
                                       !source.flag("bilinear_interpolation_pad", false)},
                 inputs)};
}

}  // namespace

Family special_family() {
  return {{form_row<RandomUniform, random_form>(), form_row<Dft, dft_form>(), form_row<Stft, stft_form>(),
           form_row<DeformableConvolution, deformable_form>()},
          {{"RandomUniform", read_random},
           {"DFT", read_dft},
           {"IDFT", read_dft},
           {"STFT", read_stft},
           {"DeformableConvolution", read_deformable}}};
}

}  // namespace onnx2ir::xml
