#include "ir/layers/state.hpp"
#include <algorithm>
#include "support/text.hpp"

namespace onnx2ir {
namespace {

void check_fits(const Variable& variable, const Operands& in) {
  in.expect_count(1);
  const TensorType& given = in.type(0);
  const bool shape_fits = !given.shape || !variable.type.shape || given.shape->may_equal(*variable.type.shape);
  require(given.element == variable.type.element && shape_fits, "variable {} is {}, but is given {}",
          quote(variable.id), variable.type, given);
}

}  // namespace

Types ReadValue::infer(const Operands& in) const {
  check_fits(variable, in);
  return {variable.type};
}

Types Assign::infer(const Operands& in) const {
  check_fits(variable, in);
  return {in.type(0)};
}

Value read_from_zeros(Builder& b, const Variable& variable) {
  require(variable.type.shape.has_value(), "variable {} has neither a shape nor a first value", quote(variable.id));
  Ints sizes;
  for (const Dim& size : *variable.type.shape) sizes.push_back(size.is_static() ? size.value() : 0);
  return b.emit(ReadValue{variable}, {b.filled(variable.type.element, 0, b.list(sizes))});
}

bool has_state(const Graph& graph) {
  return std::ranges::any_of(graph, [](const Layer& layer) { return layer.traits().stateful; });
}

}  // namespace onnx2ir
