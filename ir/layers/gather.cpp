#include "ir/layers/gather.hpp"

namespace onnx2ir {

Types Gather::infer(const Operands& in) const {
  in.expect_count(2);
  in.expect_integers(1);
  const Shape& input = in.shape(0);
  const Dim& size = input[normalize_axis(static_cast<std::int64_t>(axis), input.size())];
  if (const std::optional<Tensor>& indices = in[1].constant; indices && size.is_static()) {
    for (std::size_t at = 0; at < indices->size(); ++at) {
      const std::int64_t index = indices->int_at(at);
      require(index >= -size.value() && index < size.value(), "index {} is out of range for size {}", index, size);
    }
  }
  Shape output = input.part(0, axis);
  output.insert(output.end(), in.shape(1).begin(), in.shape(1).end());
  output.insert(output.end(), input.begin() + static_cast<std::ptrdiff_t>(axis) + 1, input.end());
  return {{in.element(0), output}};
}

std::optional<Shape> Gather::propagate(const Operands& in) {
  const std::optional<Shape> table = in[0].contents();
  const std::optional<Ints> indices = in.ints(1);
  if (!table || !indices) return std::nullopt;
  Shape picked;
  for (const std::int64_t index : *indices) picked.push_back((*table)[normalize_axis(index, table->size())]);
  return picked;
}

}  // namespace onnx2ir
