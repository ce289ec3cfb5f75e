#include "ir/layers/indexing.hpp"

namespace onnx2ir {
namespace {

/// The shape of the slices that rows of indices pick.
Shape picked_shape(const Operands& in, std::size_t batch_axes) {
  in.expect_integers(1);
  const Shape& input = in.shape(0);
  const Shape& indices = in.shape(1);
  require(batch_axes < indices.size() && batch_axes < input.size(), "indices {} do not suit shape {}", indices, input);
  require(indices.back().is_static(), "the length of an index is known only at run time");
  const auto depth = static_cast<std::size_t>(indices.back().value());
  require(depth <= input.size() - batch_axes && input.part(0, batch_axes).may_equal(indices.part(0, batch_axes)),
          "indices {} do not suit shape {}", indices, input);
  Shape output = indices.part(0, indices.size() - 1);
  output.insert(output.end(), input.begin() + static_cast<std::ptrdiff_t>(batch_axes + depth), input.end());
  return output;
}

void expect_updates(const Operands& in, const Shape& shape) {
  const TensorType wanted{in.element(0), shape};
  require(in.element(2) == wanted.element && in.shape(2).may_equal(shape), "the updates are {}, but must be {}",
          in.type(2), wanted);
}

}  // namespace

Types GatherElements::infer(const Operands& in) const {
  in.expect_count(2);
  in.expect_integers(1);
  const Shape& input = in.shape(0);
  Shape output = in.shape(1, input.size());
  normalize_axis(static_cast<std::int64_t>(axis), input.size());
  for (std::size_t at = 0; at < output.size(); ++at) {
    if (at != axis) output[at] = merge(output[at], input[at], "size");
  }
  return {{in.element(0), output}};
}

Types GatherND::infer(const Operands& in) const {
  in.expect_count(2);
  return {{in.element(0), picked_shape(in, batch_axes)}};
}

Types ScatterElements::infer(const Operands& in) const {
  in.expect_count(3);
  in.expect_integers(1);
  const Shape& input = in.shape(0);
  const Shape& indices = in.shape(1, input.size());
  normalize_axis(static_cast<std::int64_t>(axis), input.size());
  for (std::size_t at = 0; at < input.size(); ++at) {
    const bool comparable = at != axis && input[at].is_static() && indices[at].is_static();
    require(!comparable || indices[at].value() <= input[at].value(), "indices {} exceed shape {}", indices, input);
  }
  expect_updates(in, indices);
  return {in.type(0)};
}

Types ScatterND::infer(const Operands& in) {
  in.expect_count(3);
  expect_updates(in, picked_shape(in, 0));
  return {in.type(0)};
}

Types CumSum::infer(const Operands& in) {
  in.expect_count(2);
  require(in.element(0) != ElementType::boolean, "is not defined on booleans");
  in.shape(1, 0);
  const Dim axis = in.list(1).front();
  normalize_axis(axis.is_static() ? axis.value() : 0, in.shape(0).size());
  return {in.type(0)};
}

}  // namespace onnx2ir
