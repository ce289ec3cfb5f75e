#include "ir/layers/basic.hpp"

namespace onnx2ir {

Types Input::infer(const Operands& /*in*/) { fail("an input's type cannot be inferred"); }

Types Output::infer(const Operands& in) {
  in.expect_count(1);
  return {};
}

}  // namespace onnx2ir
