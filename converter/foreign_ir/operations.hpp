#pragma once

#include <span>
#include "ir/xml/opset/forms.hpp"
#include "mapping/apply.hpp"

namespace onnx2ir::foreign {

// The operations of OpenVINO's opsets that we never write, and the forms of the others that we never write. A reader
// returns nothing for a form that the ordinary one takes. Where ONNX has the same operator, its mapping does the work.

using mapping::apply_operator;
using xml::choice_index;
using xml::constant_operand;
using xml::NetLayer;
using xml::operand;
using xml::ReadRow;

std::span<const ReadRow> arithmetic_readers();
std::span<const ReadRow> movement_readers();
std::span<const ReadRow> network_readers();

/// OpenVINO takes positions and sizes in any type of integers.
inline Value integers(Builder& b, const Values& inputs, std::size_t index) {
  return b.cast(operand(inputs, index), ElementType::i64);
}

inline Ints constant_ints(const Values& inputs, std::size_t index) { return constant_operand(inputs, index).to_ints(); }

/// An axis of the first input.
inline std::size_t constant_axis(const Values& inputs, std::size_t index) {
  require(constant_operand(inputs, index).size() == 1, "needs one axis");
  return normalize_axis(constant_ints(inputs, index).front(), operand(inputs, 0).rank());
}

/// In the element types that the layer's ports have.
inline Values as_declared(Builder& b, const NetLayer& source, Values outputs) {
  for (std::size_t index = 0; index < outputs.size(); ++index)
    outputs[index] = b.cast(outputs[index], source.output(index).type.element);
  return outputs;
}

}  // namespace onnx2ir::foreign
