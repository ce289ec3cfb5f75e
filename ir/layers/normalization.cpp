#include "ir/layers/normalization.hpp"

namespace onnx2ir {
namespace {

Types same_floats(const Operands& in) {
  in.expect_count(1);
  in.float_element();
  return {in.type(0)};
}

}  // namespace

Types SoftMax::infer(const Operands& in) const {
  normalize_axis(static_cast<std::int64_t>(axis), in.shape(0).size());
  return same_floats(in);
}

Types Norm::infer(const Operands& in) const {
  require(in.shape(0).size() >= 2, "the input's shape {} has no channel axis", in.shape(0));
  require(size > 0 && size % 2 == 1, "size {} is not a positive odd number", size);
  return same_floats(in);
}

Types Mvn::infer(const Operands& in) const {
  require(!axes.empty() && normalize_axes(axes, in.shape(0).size()) == axes, "axes {} are not valid", Shape(axes));
  return same_floats(in);
}

}  // namespace onnx2ir
