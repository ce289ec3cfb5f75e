#include "ir/layers/random.hpp"

namespace onnx2ir {

Types RandomUniform::infer(const Operands& in) {
  in.expect_count(1);
  Shape shape = in.list(0);
  for (Dim& size : shape) {
    size = size.as_size();
    require(size.is_size(), "size {} is negative", size);
  }
  return {{ElementType::f32, shape}};
}

}  // namespace onnx2ir
