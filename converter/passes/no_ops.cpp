#include <algorithm>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::passes {
namespace {

using Operation = Eltwise::Operation;

Value neutral_operand_dropped(Operation operation, Value a, Value b) {
  const bool adds = operation == Operation::sum || operation == Operation::logical_or;
  const bool multiplies = operation == Operation::mul || operation == Operation::logical_and;
  if ((adds || operation == Operation::sub) && is_all(b, 0)) return a;
  if ((multiplies || operation == Operation::div || operation == Operation::pow) && is_all(b, 1)) return a;
  return (adds && is_all(a, 0)) || (multiplies && is_all(a, 1)) ? b : Value();
}

bool picks_all_in_order(Value indices) {
  const Tensor* known = indices.constant();
  return known != nullptr && known->rank() == 1 && known->to_ints() == index_range(0, known->size());
}

bool keeps_first_input(const Layer& layer) {
  if (layer.traits().only_reshapes || layer.as<Broadcast>() != nullptr || layer.as<Tile>() != nullptr ||
      layer.as<Cast>() != nullptr || layer.as<Split>() != nullptr) {
    return true;
  }
  if (const auto* permute = layer.as<Permute>()) return std::ranges::is_sorted(permute->order);
  if (layer.as<Slice>() != nullptr) return is_all(layer.input(3), 1);
  if (layer.as<Pad>() != nullptr) return is_all(layer.input(1), 0) && is_all(layer.input(2), 0);
  if (layer.as<Gather>() != nullptr) return picks_all_in_order(layer.input(1));
  return layer.as<ScaleShift>() != nullptr && is_all(layer.input(1), 1) && is_all(layer.input(2), 0);
}

/// The input that the layer passes on unchanged, provided that it has the output's type.
Value passed_through(const Layer& layer) {
  if (const auto* eltwise = layer.as<Eltwise>()) {
    return neutral_operand_dropped(eltwise->operation, layer.input(0), layer.input(1));
  }
  if (layer.as<Select>() != nullptr) {
    if (is_all(layer.input(0), 1)) return layer.input(1);
    return is_all(layer.input(0), 0) ? layer.input(2) : Value();
  }
  return keeps_first_input(layer) ? layer.input(0) : Value();
}

Values drop_empty_pieces(Builder& b, const Layer& layer, std::size_t axis) {
  const auto is_empty = [axis](Value piece) { return piece.shape()[axis] == 0; };
  if (std::ranges::none_of(layer.inputs(), is_empty)) return {};
  Values pieces = layer.inputs();
  std::erase_if(pieces, is_empty);
  return {pieces.empty() ? layer.input(0) : b.concat(pieces, static_cast<std::int64_t>(axis))};
}

}  // namespace

Values remove_no_op(Builder& b, const Layer& layer) {
  if (const auto* concat = layer.as<Concat>()) return drop_empty_pieces(b, layer, concat->axis);
  if (layer.output_count() != 1) return {};
  const Value input = passed_through(layer);
  const bool same_type = input && input.element() == layer.output().element() && same_shape(input, layer.output());
  return same_type ? Values{input} : Values();
}

/// A Cast that loses nothing need not come before another. One that rounds or wraps has to stay.
Values merge_casts(Builder& b, const Layer& layer) {
  const auto* outer = layer.as<Cast>();
  if (outer == nullptr || layer.input(0).made_by<Cast>() == nullptr) return {};
  const Value between = layer.input(0);
  const Value source = between.producer().input(0);
  return converts_exactly(source.element(), between.element()) ? Values{b.cast(source, outer->to)} : Values();
}

}  // namespace onnx2ir::passes
