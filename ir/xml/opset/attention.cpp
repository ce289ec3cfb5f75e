#include "ir/layers/attention.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

Form attention_form(const Attention& layer, const Values& inputs) {
  Form form{"ScaledDotProductAttention", 13, {{"causal", false}}};
  const Value query = inputs.front();
  if (query.dim(-1).is_static() && layer.scale == Attention::usual_scale(query.dim(-1).value())) return form;
  Form::Inputs operands(inputs.begin(), inputs.end());
  // The scale comes after the mask, for which a scalar 0 stands in.
  if (operands.size() == 3) operands.emplace_back(Tensor::scalar(query.element(), 0));
  operands.emplace_back(Tensor::scalar(query.element(), layer.scale));
  form.inputs = std::move(operands);
  return form;
}

Values read_attention(Builder& b, const NetLayer& source, const Values& inputs) {
  require(inputs.size() <= 5, "attention sinks are not supported");
  Value query = operand(inputs, 0);
  const Value key = operand(inputs, 1);
  Value mask = inputs.size() > 3 && inputs[3].rank() > 0 ? inputs[3] : Value();
  if (source.flag("causal", false)) mask = causal_visibility(b, query, key, b.list({0}));
  if (mask && mask.element() == ElementType::boolean) mask = additive_mask(b, mask, query.element());
  float scale = 0;
  if (inputs.size() == 5) {
    if (const Tensor* known = inputs[4].constant()) scale = static_cast<float>(known->double_at(0));
    if (scale == 0) std::tie(query, scale) = std::pair(b.mul(query, inputs[4]), 1.0F);
  }
  return {attend(b, query, key, operand(inputs, 2), mask, scale)};
}

}  // namespace

Family attention_family() {
  return {{form_row<Attention, attention_form>()}, {{"ScaledDotProductAttention", read_attention}}};
}

}  // namespace onnx2ir::xml
