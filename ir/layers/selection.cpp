#include "ir/layers/selection.hpp"

namespace onnx2ir {

Types TopK::infer(const Operands& in) const {
  in.expect_count(2);
  Shape output = in.shape(0);
  Dim& size = output[normalize_axis(static_cast<std::int64_t>(axis), output.size())];
  in.shape(1, 0);
  const Dim count = in.list(1).front().as_size();
  const bool too_many = count.is_static() && size.is_static() && count.value() > size.value();
  require(count.is_size() && !too_many, "cannot take {} of {} elements", count, size);
  size = count;
  return {{in.element(0), output}, {ElementType::i64, output}};
}

Types NonZero::infer(const Operands& in) {
  in.expect_count(1);
  require(!in.shape(0).empty(), "a scalar has no positions");
  return {{ElementType::i64, Shape{std::ssize(in.shape(0)), Dim::unknown_size()}}};
}

Types NonMaxSuppression::infer(const Operands& in) const {
  in.expect_count(5);
  in.float_element(0, 2);
  in.expect_integers(2);
  in.float_element(3, 5);
  const Shape& boxes = in.shape(0, 3);
  const Shape& scores = in.shape(1, 3);
  require(boxes.may_equal({scores[0], scores[2], rotated ? 5 : 4}), "boxes {} do not suit scores {}", boxes, scores);
  for (std::size_t index = 2; index < in.size(); ++index) in.shape(index, 0);
  return {{ElementType::i64, Shape{Dim::unknown_size(), 3}}};
}

}  // namespace onnx2ir
