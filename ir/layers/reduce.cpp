#include "ir/layers/reduce.hpp"

#include <algorithm>

namespace onnx2ir {

Types Reduce::infer(const Operands& in) const {
  in.expect_count(2);
  const ElementType element = in.element(0);
  const bool is_logical = operation == Operation::logical_and || operation == Operation::logical_or;
  require(is_logical == (element == ElementType::boolean), "is not defined on {}", element);
  Shape output = in.shape(0);
  const Shape axes = in.list(1);
  require(axes.size() <= output.size(), "shape {} does not have {} axes", output, axes.size());
  if (!axes.is_static()) return {{element, Shape::unknown(output.size() - (keep_dims ? 0 : axes.size()))}};
  Ints reduced = normalize_axes(axes.to_ints(), output.size());
  std::ranges::sort(reduced, std::greater{});
  for (const std::int64_t axis : reduced) {
    output.begin()[axis] = 1;
    if (!keep_dims) output.erase(output.begin() + axis);
  }
  return {{element, output}};
}

std::optional<Shape> Reduce::propagate(const Operands& in) const {
  const std::optional<Shape> factors = in[0].contents();
  if (operation != Operation::prod || !factors || in.list(1).size() != 1) return std::nullopt;
  return Shape{factors->element_count()};
}

Types ArgMax::infer(const Operands& in) const {
  in.expect_count(1);
  Shape output = in.shape(0);
  Dim& size = output[normalize_axis(static_cast<std::int64_t>(axis), output.size())];
  require(size != 0, "an empty axis has no extreme");
  size = 1;
  return {{ElementType::i64, output}};
}

}  // namespace onnx2ir
