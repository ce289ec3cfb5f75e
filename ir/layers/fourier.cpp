#include "ir/layers/fourier.hpp"

namespace onnx2ir {

Types Dft::infer(const Operands& in) const {
  in.expect_count(1);
  in.float_element();
  const Shape& shape = in.shape(0);
  require(axis + 1 < shape.size() && shape.back().may_equal(2), "shape {} has no complex numbers along axis {}", shape,
          axis);
  return {in.type(0)};
}

}  // namespace onnx2ir
