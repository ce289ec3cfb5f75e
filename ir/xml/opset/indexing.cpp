// Layers that read, write or choose elements by their positions.

#include "ir/layers/indexing.hpp"

#include <array>
#include <limits>

#include "ir/layers/selection.hpp"
#include "ir/xml/opset/families.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

/// In the order of Combine.
constexpr auto kCombinations = std::to_array<std::string_view>({"none", "sum", "prod", "min", "max"});
constexpr auto kBoxEncodings = std::to_array<std::string_view>({"corner", "center"});

Value as_index_type(Builder& b, Value indices, const std::string& name) {
  require(name == "i32" || name == "i64", "indices of type {} are not supported", quote(name));
  return b.cast(indices, name == "i32" ? ElementType::i32 : ElementType::i64);
}

Form gather_elements_form(const GatherElements& layer, const Values& /*inputs*/) {
  return {"GatherElements", 6, {{"axis", layer.axis}}};
}

Values read_gather_elements(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(GatherElements{normalize_axis(source.integer("axis"), operand(inputs, 0).rank())}, inputs)};
}

/// Opset 5 merges the batch axes of the result.
Form gather_nd_form(const GatherND& layer, const Values& /*inputs*/) {
  return {"GatherND", layer.batch_axes <= 1 ? 5 : 8, {{"batch_dims", layer.batch_axes}}};
}

Values read_gather_nd(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto batch_axes = static_cast<std::size_t>(source.integer("batch_dims", 0));
  require(batch_axes <= 1 || source.version != "opset5", "merged batch axes are not supported");
  return {b.emit(GatherND{batch_axes}, inputs)};
}

Combine read_reduction(const NetLayer& source) {
  require(source.flag("use_init_val", true), "leaving out the initial value is not supported");
  return static_cast<Combine>(choice_index(source, "reduction", kCombinations));
}

/// It only replaces, and takes no negative indices.
Form scatter_elements_3_form(const ScatterElements& layer, const Values& inputs) {
  const Tensor axis = Tensor::scalar(ElementType::i64, static_cast<double>(layer.axis));
  return {"ScatterElementsUpdate", 3, {}, Form::Inputs{inputs[0], inputs[1], inputs[2], axis}};
}

Form scatter_elements_form(const ScatterElements& layer, const Values& inputs) {
  Form older = scatter_elements_3_form(layer, inputs);
  if (layer.combine == Combine::replace && is_never_negative(inputs[1])) return older;
  return {older.type,
          12,
          {{"reduction", kCombinations.at(static_cast<std::size_t>(layer.combine))}, {"use_init_val", true}},
          older.inputs};
}

Values read_scatter_elements(Builder& b, const NetLayer& source, const Values& inputs) {
  const Tensor& axis = constant_operand(inputs, 3);
  require(axis.size() == 1, "needs one axis");
  const ScatterElements layer{normalize_axis(axis.int_at(0), inputs[0].rank()), read_reduction(source)};
  return {b.emit(layer, {inputs[0], inputs[1], inputs[2]})};
}

Form scatter_nd_form(const ScatterND& layer, const Values& /*inputs*/) {
  if (layer.combine == Combine::replace) return {"ScatterNDUpdate", 4};
  return {"ScatterNDUpdate", 15, {{"reduction", kCombinations.at(static_cast<std::size_t>(layer.combine))}}};
}

Values read_scatter_nd(Builder& b, const NetLayer& source, const Values& inputs) {
  return {b.emit(ScatterND{read_reduction(source)}, inputs)};
}

Form cum_sum_form(const CumSum& layer, const Values& /*inputs*/) {
  return {"CumSum", 3, {{"exclusive", layer.exclusive}, {"reverse", layer.reverse}}};
}

Values read_cum_sum(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value axis = inputs.size() > 1 ? inputs[1] : b.scalar(ElementType::i64, 0);
  return {b.emit(CumSum{source.flag("exclusive", false), source.flag("reverse", false)}, {operand(inputs, 0), axis})};
}

/// It leaves the order of equal elements open.
Form top_k_3_form(const TopK& layer, const Values& /*inputs*/) {
  return {"TopK",
          3,
          {{"axis", layer.axis},
           {"mode", layer.smallest ? "min" : "max"},
           {"sort", "value"},
           {"index_element_type", "i64"}}};
}

Form top_k_form(const TopK& layer, const Values& inputs) {
  Form form = top_k_3_form(layer, inputs);
  form.opset = 11;
  form.attributes.emplace_back("stable", true);
  return form;
}

Values read_top_k(Builder& b, const NetLayer& source, const Values& inputs) {
  const Value x = operand(inputs, 0);
  choice_index(source, "sort", std::to_array<std::string_view>({"value", "none"}));
  const bool smallest = choice_index(source, "mode", std::to_array<std::string_view>({"max", "min"})) == 1;
  const Values best = b.emit_all(
      TopK{normalize_axis(source.integer("axis"), x.rank()), smallest, !source.flag("stable", false)}, inputs);
  return {best[0], as_index_type(b, best[1], source.text("index_element_type", "i32"))};
}

Form non_zero_form(const NonZero& /*layer*/, const Values& /*inputs*/) {
  return {"NonZero", 3, {{"output_type", "i64"}}};
}

Values read_non_zero(Builder& b, const NetLayer& source, const Values& inputs) {
  return {as_index_type(b, b.emit(NonZero{}, inputs), source.text("output_type", "i64"))};
}

/// Opset 9 differs only in soft suppression.
Form suppression_form(const NonMaxSuppression& layer, const Values& /*inputs*/) {
  if (layer.rotated)
    return {"NMSRotated", 13, {{"sort_result_descending", false}, {"output_type", "i64"}, {"clockwise", true}}};
  return {"NonMaxSuppression",
          5,
          {{"box_encoding", kBoxEncodings.at(layer.centered ? 1 : 0)},
           {"sort_result_descending", false},
           {"output_type", "i64"}}};
}

/// The operation also gives each chosen box's score, and their number.
Values read_suppression(Builder& b, const NetLayer& source, const Values& inputs) {
  require(source.outputs.size() == 3, "the versions before opset 5 are not supported");
  require(inputs.size() < 6 || constant_operand(inputs, 5).double_at(0) == 0, "soft suppression is not supported");
  const NonMaxSuppression layer{choice_index(source, "box_encoding", kBoxEncodings) == 1, source.type == "NMSRotated"};
  const auto setting = [&](std::size_t index, ElementType element) {
    return index < inputs.size() ? b.reshape(inputs[index], Ints{}) : b.scalar(element, 0);
  };
  Value boxes = operand(inputs, 0);
  if (!source.flag("clockwise", true)) boxes = b.mul(boxes, b.cast(b.floats({1, 1, 1, 1, -1}), boxes.element()));
  // The operation drops a box whose overlap equals its threshold, so the layer's is the next float down.
  const Value tolerated = b.mul(setting(3, boxes.element()), 1 - std::numeric_limits<float>::epsilon() / 2);
  Value chosen =
      b.emit(layer, {boxes, operand(inputs, 1), setting(2, ElementType::i64), tolerated, setting(4, boxes.element())});
  if (source.flag("sort_result_descending", true)) {
    chosen = b.gather(
        chosen, b.emit_all(TopK{}, {b.emit(GatherND{}, {inputs[1], chosen}), b.reshape(b.dim(chosen, 0), Ints{})})[1]);
  }
  const Value scores = b.unsqueeze(b.emit(GatherND{}, {inputs[1], chosen}), {1});
  const std::string type = source.text("output_type", "i64");
  return {as_index_type(b, chosen, type), b.concat({b.cast(b.slice(chosen, 1, 0, 2), scores.element()), scores}, 1),
          as_index_type(b, b.dim(chosen, 0), type)};
}

}  // namespace

Family indexing_family() {
  return {{form_row<GatherElements, gather_elements_form>(), form_row<GatherND, gather_nd_form>(),
           form_row<ScatterElements, scatter_elements_form>(), form_row<ScatterND, scatter_nd_form>(),
           form_row<CumSum, cum_sum_form>(), form_row<TopK, top_k_form>(), form_row<NonZero, non_zero_form>(),
           form_row<NonMaxSuppression, suppression_form>(), form_row<ScatterElements, scatter_elements_3_form>(3),
           form_row<TopK, top_k_3_form>(3)},
          {{"GatherElements", read_gather_elements},
           {"GatherND", read_gather_nd},
           {"ScatterElementsUpdate", read_scatter_elements},
           {"ScatterNDUpdate", read_scatter_nd},
           {"CumSum", read_cum_sum},
           {"TopK", read_top_k},
           {"NonZero", read_non_zero},
           {"NonMaxSuppression", read_suppression},
           {"NMSRotated", read_suppression}}};
}

}  // namespace onnx2ir::xml
