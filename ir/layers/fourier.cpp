#include "ir/layers/fourier.hpp"
#include "ir/builder.hpp"

namespace onnx2ir {

Types Dft::infer(const Operands& in) const {
  in.expect_count(1);
  in.float_element();
  const Shape& shape = in.shape(0);
  require(axis + 1 < shape.size() && shape.back().may_equal(2), "shape {} has no complex numbers along axis {}", shape,
          axis);
  return {in.type(0)};
}

Types Stft::infer(const Operands& in) const {
  in.expect_count(2);
  const Shape& signal = in.shape(0, 2);
  const std::int64_t width = in.shape(1, 1).front().value();
  require(step > 0 && width > 0, "the step is {}, and the window has {} elements", step, width);
  require(!signal[1].is_static() || signal[1].value() >= width, "the signal {} is shorter than the window", signal);
  return {{in.float_element(), Shape{signal[0], ((signal[1] - width) / step + 1).as_size(), width / 2 + 1, 2}}};
}

Value frames_of(Builder& b, Value signal, Value step, Value length) {
  const Value count = b.add(b.div(b.sub(b.dim(signal, 1), length), step), 1);
  return b.gather(signal, b.add(b.unsqueeze(b.mul(b.iota(count), step), {1}), b.iota(length)), 1);
}

}  // namespace onnx2ir
