// Layers that reshape, cut, join or pick, and compute nothing.

#include <algorithm>
#include <array>

#include "ir/layers/elementwise.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/layers/state.hpp"
#include "ir/xml/opset/families.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

constexpr auto kPadModes = std::to_array<std::string_view>({"constant", "edge", "reflect", "symmetric"});

Tensor axis_constant(std::size_t axis) { return Tensor::scalar(ElementType::i64, static_cast<double>(axis)); }

std::size_t read_axis(const Values& inputs, std::size_t index) {
  return normalize_axis(constant_operand(inputs, index).int_at(0), operand(inputs, 0).rank());
}

/// For a layer without attributes whose operation has its name and its inputs.
template <LayerType L, int Opset = 1>
Form same_form(const L& /*layer*/, const Values& /*inputs*/) {
  return {std::string(L::kName), Opset};
}

template <LayerType L>
Values read_same(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return b.emit_all(L{}, inputs);
}

Value as_output_type(Builder& b, const NetLayer& source, Value value) {
  const std::optional<ElementType> type =
      parse_element_type(source.text("output_type", std::string(to_string(value.element()))));
  if (!type) fail("element type {} is not supported", quote(source.text("output_type")));
  return b.cast(value, *type);
}

/// Paged attention finds the length of a cache only in the version of opset 3.
Form shape_of_form(const ShapeOf& /*layer*/, const Values& inputs) {
  const Layer& source = inputs[0].producer();
  const bool is_cache = source.is<Gather>() && source.input(0).producer().is<ReadValue>();
  return is_cache ? Form{"ShapeOf", 3, {{"output_type", "i64"}}} : Form{"ShapeOf", 1};
}

Values read_shape_of(Builder& b, const NetLayer& source, const Values& inputs) {
  return {as_output_type(b, source, b.emit(ShapeOf{}, inputs))};
}

Form reshape_form(const Reshape& layer, const Values& /*inputs*/) {
  return {"Reshape", 1, {{"special_zero", layer.zero_copies}}};
}

Values read_reshape(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(Reshape{source.flag("special_zero", false)}, inputs)};
}

Values read_squeeze(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  require(operand(inputs, 1).shape().element_count() != 0, "squeezing without axes is not supported");
  return {b.emit(Squeeze{}, inputs)};
}

Form permute_form(const Permute& layer, const Values& inputs) {
  return {"Transpose", 1, {}, Form::Inputs{inputs[0], Tensor::list(layer.order)}};
}

Values read_permute(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return {b.permute(operand(inputs, 0), constant_operand(inputs, 1).to_ints())};
}

Form broadcast_form(const Broadcast& /*layer*/, const Values& /*inputs*/) {
  return {"Broadcast", 3, {{"mode", "bidirectional"}}};
}

Values read_broadcast(Builder& b, const NetLayer& source, const Values& inputs) {
  choice_index(source, "mode", std::to_array<std::string_view>({"numpy", "bidirectional"}));
  return {b.broadcast(operand(inputs, 0), operand(inputs, 1))};
}

/// The CPU plugin finds the swapped halves of a rotary embedding only if their axis is written as -1.
Form concat_form(const Concat& layer, const Values& inputs) {
  const auto* first = inputs[0].made_by<Activation>();
  const bool rotates =
      first != nullptr && first->function == Activation::Function::neg && layer.axis + 1 == inputs[0].rank();
  return {"Concat", 1, {{"axis", rotates ? -1 : static_cast<std::int64_t>(layer.axis)}}};
}

Values read_concat(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.concat(inputs, source.integer("axis"))};
}

Form split_form(const Split& layer, const Values& inputs) {
  return {"VariadicSplit", 1, {}, Form::Inputs{inputs[0], axis_constant(layer.axis), inputs[1]}};
}

Values read_split(Builder& b, const NetLayer& /*source*/, const Values& inputs) {
  return b.emit_all(Split{read_axis(inputs, 1)}, {inputs[0], operand(inputs, 2)});
}

/// Its inputs are x and three constants with an entry for each axis: first, end and step. An end of -1 is the front.
Form strided_slice_form(const Slice& /*layer*/, const Values& inputs) {
  Ints end_mask = inputs[2].constant()->to_ints();
  for (std::int64_t& end : end_mask) end = end < 0 ? 1 : 0;
  const Ints none(end_mask.size());
  return {"StridedSlice",
          1,
          {{"begin_mask", none},
           {"end_mask", end_mask},
           {"new_axis_mask", none},
           {"shrink_axis_mask", none},
           {"ellipsis_mask", none}}};
}

Values read_strided_slice(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto count = static_cast<std::size_t>(operand(inputs, 1).shape().element_count().value());
  const auto mask = [&](std::string_view name) {
    Ints bits = source.integers(name, {});
    bits.resize(count);
    return bits;
  };
  const Ints steps = inputs.size() > 3 ? constant_operand(inputs, 3).to_ints() : Ints(count, 1);
  require(steps.size() == count, "needs {} strides", count);
  const auto bounds = [&](std::size_t input, std::string_view mask_name, std::int64_t forward_extreme) {
    Ints extremes = steps;
    for (std::int64_t& step : extremes) step = step > 0 ? forward_extreme : -1 - forward_extreme;
    const Value is_masked = b.less(0, b.list(mask(mask_name)));
    return b.select(is_masked, b.list(extremes), b.cast(operand(inputs, input), ElementType::i64));
  };
  for (const std::string_view name : {"new_axis_mask", "shrink_axis_mask", "ellipsis_mask"}) {
    require(mask(name) == Ints(count), "{} is not supported", name);
  }
  return {b.emit(Slice{}, {inputs[0], bounds(1, "begin_mask", 0), bounds(2, "end_mask", Builder::kToTheEnd),
                           b.list(steps), b.list(index_range(0, count))})};
}

Form pad_form(const Pad& layer, const Values& inputs) {
  const bool may_crop = !is_never_negative(inputs[1]) || !is_never_negative(inputs[2]);
  Form form{"Pad", may_crop ? 12 : 1, {{"pad_mode", kPadModes.at(static_cast<std::size_t>(layer.mode))}}};
  if (layer.mode != Pad::Mode::constant) form.inputs = Form::Inputs{inputs[0], inputs[1], inputs[2]};
  return form;
}

Values read_pad(Builder& b, const NetLayer& source, const Values& inputs) {
  Values operands = inputs;
  if (operands.size() == 3) operands.push_back(b.scalar(inputs[0].element(), 0));
  return {b.emit(Pad{static_cast<Pad::Mode>(choice_index(source, "pad_mode", kPadModes))}, operands)};
}

Form range_form(const Range& /*layer*/, const Values& inputs) {
  return {"Range", 4, {{"output_type", to_string(inputs[0].element())}}};
}

Values read_range(Builder& b, const NetLayer& source, const Values& inputs) {
  Values bounds;
  for (const Value input : inputs) bounds.push_back(as_output_type(b, source, input));
  return {b.emit(Range{}, bounds)};
}

/// It takes no negative indices.
Form gather_1_form(const Gather& layer, const Values& inputs) {
  return {"Gather", 1, {}, Form::Inputs{inputs[0], inputs[1], axis_constant(layer.axis)}};
}

Form gather_form(const Gather& layer, const Values& inputs) {
  const Form older = gather_1_form(layer, inputs);
  return is_never_negative(inputs[1]) ? older : Form{older.type, 8, {{"batch_dims", 0}}, older.inputs};
}

Values read_gather(Builder& b, const NetLayer& source, const Values& inputs) {
  require(source.integer("batch_dims", 0) == 0, "batch_dims is not supported");
  return {b.emit(Gather{read_axis(inputs, 2)}, {inputs[0], inputs[1]})};
}

}  // namespace

Family movement_family() {
  return {{form_row<ShapeOf, shape_of_form>(), form_row<Reshape, reshape_form>(),
           form_row<Squeeze, same_form<Squeeze>>(), form_row<Unsqueeze, same_form<Unsqueeze>>(),
           form_row<Permute, permute_form>(), form_row<Broadcast, broadcast_form>(), form_row<Tile, same_form<Tile>>(),
           form_row<Concat, concat_form>(), form_row<Split, split_form>(), form_row<Slice, same_form<Slice, 8>>(),
           form_row<Pad, pad_form>(), form_row<Range, range_form>(), form_row<Gather, gather_form>(),
           form_row<Gather, gather_1_form>(1), form_row<Slice, strided_slice_form>(1)},
          {{"ShapeOf", read_shape_of},
           {"Reshape", read_reshape},
           {"Squeeze", read_squeeze},
           {"Unsqueeze", read_same<Unsqueeze>},
           {"Transpose", read_permute},
           {"Broadcast", read_broadcast},
           {"Tile", read_same<Tile>},
           {"Concat", read_concat},
           {"VariadicSplit", read_split},
           {"Slice", read_same<Slice>},
           {"StridedSlice", read_strided_slice},
           {"Pad", read_pad},
           {"Range", read_range},
           {"Gather", read_gather}}};
}

}  // namespace onnx2ir::xml
