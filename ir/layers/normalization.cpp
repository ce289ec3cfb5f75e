#include "ir/layers/normalization.hpp"
#include "ir/builder.hpp"
#include "ir/layers/convolution.hpp"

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

Value norm_by_pooling(Builder& b, const Norm& layer, Value x) {
  Window window = Window::plain({layer.size, 1});
  window.pads_begin[0] = (layer.size - 1) / 2;
  window.pads_end[0] = layer.size / 2;
  const Value shape = b.concat({b.dim(x, 0), b.list({1}), b.dim(x, 1), b.dim_product(x, index_range(2, x.rank()))});
  const Pooling average{.method = Pooling::Method::average, .window = window, .exclude_pad = false};
  const Value means = b.reshape(b.emit(average, {b.reshape(b.mul(x, x), shape)}), b.shape_of(x));
  return b.div(x, b.pow(b.add(b.mul(means, layer.alpha), layer.bias), layer.beta));
}

}  // namespace onnx2ir
