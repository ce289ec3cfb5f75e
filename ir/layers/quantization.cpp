#include "ir/layers/quantization.hpp"

namespace onnx2ir {
namespace {

/// The shape of the first input, to which all the others must broadcast.
const Shape& data_shape(const Operands& in) {
  const Shape& data = in.shape(0);
  for (std::size_t index = 1; index < in.size(); ++index) {
    const Shape& parameter = in.shape(index);
    require(broadcast(data, parameter).may_equal(data), "{} cannot be broadcast to {}", parameter, data);
  }
  return data;
}

}  // namespace

Types Quantize::infer(const Operands& in) const {
  in.expect_count(2, 3);
  in.float_element(0, 2);
  require(is_integer(to) && bit_width(to) <= 16, "quantising to {} is not supported", to);
  if (in.size() == 3) in.expect_integers(2);
  return {{to, data_shape(in)}};
}

Types Dequantize::infer(const Operands& in) {
  in.expect_count(2, 3);
  require(in.element(0) != ElementType::boolean, "is not defined on {}", in.element(0));
  return {{in.float_element(1, 2), data_shape(in)}};
}

}  // namespace onnx2ir
