#include "ir/layers/state.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

Form read_value_form(const ReadValue& layer, const Values& /*inputs*/) {
  const auto& [id, type] = layer.variable;
  std::vector<std::string> sizes;
  for (const Dim& size : type.shape.value_or(Shape())) sizes.push_back(to_string(size));
  return {"ReadValue", 6, {{"variable_id", id}, {"variable_type", to_string(type.element)}, {"variable_shape", sizes}}};
}

/// Files from before 2023.3 declare no type, and the variable has that of its first value.
Values read_read_value(Builder& b, const NetLayer& source, const Values& inputs) {
  Variable variable{source.text("variable_id"), source.output().type};
  if (inputs.empty()) return {read_from_zeros(b, variable)};
  variable.type.element = inputs[0].element();
  if (!source.has("variable_shape")) variable.type = inputs[0].type();
  return {b.emit(ReadValue{variable}, inputs)};
}

Form assign_form(const Assign& layer, const Values& /*inputs*/) {
  return {"Assign", 6, {{"variable_id", layer.variable.id}}};
}

Values read_assign(Builder& b, const NetLayer& source, const Values& inputs) {
  const std::string& id = source.text("variable_id");
  for (const Layer& layer : b.graph()) {
    const auto* read = layer.as<ReadValue>();
    if (read != nullptr && read->variable.id == id) return {b.emit(Assign{read->variable}, inputs)};
  }
  // Nothing could tell what it holds.
  return inputs;
}

}  // namespace

Family state_family() {
  return {{form_row<ReadValue, read_value_form>(), form_row<Assign, assign_form>()},
          {{"ReadValue", read_read_value}, {"Assign", read_assign}}};
}

}  // namespace onnx2ir::xml
