#include "ir/layers/fake_quantize.hpp"

namespace onnx2ir {

Types FakeQuantize::infer(const Operands& in) const {
  in.expect_count(5);
  require(levels >= 2, "needs at least 2 levels, but has {}", levels);
  for (std::size_t index = 1; index < in.size(); ++index) {
    require(broadcast(in.shape(0), in.shape(index)).may_equal(in.shape(0)), "a bound {} cannot be broadcast to {}",
            in.shape(index), in.shape(0));
  }
  return {{in.float_element(), in.shape(0)}};
}

}  // namespace onnx2ir
