#include "ir/layers/matrix.hpp"

namespace onnx2ir {
namespace {

Shape oriented(Shape shape, bool transposed) {
  require(!shape.empty(), "a scalar cannot be multiplied as a matrix");
  if (transposed && shape.size() > 1) std::swap(shape[shape.size() - 2], shape.back());
  return shape;
}

Shape batch_of(const Shape& shape) { return shape.size() > 2 ? shape.part(0, shape.size() - 2) : Shape(); }

}  // namespace

Types MatMul::infer(const Operands& in) const {
  in.expect_count(2, 3);
  const ElementType element = in.common_element();
  require(element != ElementType::boolean, "is not defined on {}", element);
  const Shape a = oriented(in.shape(0), transpose_a);
  const Shape b = oriented(in.shape(1), transpose_b);
  require(a.back().may_equal(b[b.size() > 1 ? b.size() - 2 : 0]), "matrices {} and {} cannot be multiplied", a, b);
  Shape output = broadcast(batch_of(a), batch_of(b));
  if (a.size() > 1) output.push_back(a[a.size() - 2]);
  if (b.size() > 1) output.push_back(b.back());
  if (in.size() == 3) {
    require(b.size() > 1, "a product with a vector takes no bias");
    output.back() = merge(output.back(), in.shape(2, 1)[0], "bias length");
  }
  return {{element, output}};
}

}  // namespace onnx2ir
