#include "ir/layers/ctc.hpp"

namespace onnx2ir {

Types CtcGreedyDecoder::infer(const Operands& in) {
  in.expect_count(2);
  const Shape& scores = in.shape(0, 3);
  require(scores[2] != 0, "there are no classes");
  require(in.shape(1).may_equal(scores.part(0, 2)), "mask {} does not suit scores {}", in.shape(1), scores);
  return {{in.float_element(), Shape{scores[1], scores[0], 1, 1}}};
}

}  // namespace onnx2ir
