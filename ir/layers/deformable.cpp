#include "ir/layers/deformable.hpp"

#include <array>

namespace onnx2ir {

Types DeformableConvolution::infer(const Operands& in) const {
  in.expect_count(3, 4);
  in.float_element();
  require(in.shape(0).size() == 4, "only two spatial axes are supported");
  require(convolution.window.auto_pad == Window::AutoPad::none, "auto_pad is not supported");
  const std::array plain{&in[0], &in[2]};
  Types types = convolution.infer(Operands(plain));
  const Dim& channels = in.shape(0)[1];
  require(offset_groups > 0 && (!channels.is_static() || channels.value() % offset_groups == 0),
          "{} channels cannot form {} offset groups", channels, offset_groups);
  Shape expected = types[0].shape.value_or(Shape(4));
  expected[1] = Dim(offset_groups) * element_count(convolution.window.kernel);
  if (in.size() == 4)
    require(in.shape(3).may_equal(expected), "the mask has shape {}, but needs {}", in.shape(3), expected);
  expected[1] = expected[1] * 2;
  require(in.shape(1).may_equal(expected), "the offsets have shape {}, but need {}", in.shape(1), expected);
  return types;
}

}  // namespace onnx2ir
