#include <array>
#include <cmath>

#include "ir/index_arithmetic.hpp"
#include "ir/layers/indexing.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/matrix.hpp"

namespace onnx2ir::mapping {
namespace {

Values matmul(Builder& b, const OnnxNode& node) { return {b.matmul(node.input(0), node.input(1))}; }

Value scaled(Builder& b, Value x, float factor) {
  require(is_float(x.element()) || factor == std::trunc(factor), "integers cannot be scaled by {}", factor);
  return factor == 1 ? x : b.mul(x, factor);
}

/// alpha * A * B + beta * C. The passes move constant factors into the weights and make C a bias.
Values gemm(Builder& b, const OnnxNode& node) {
  auto [left, right] = node.inputs<2>();
  node.ignore("broadcast");
  // Caffe2's exports of opset 6 and before rely on this flattening.
  if (node.opset() <= 6 && left.rank() > 2) left = b.flatten(left, 1);
  require((left.rank() == 2 || (node.opset() >= 29 && left.rank() > 0)) && right.rank() == 2,
          "needs matrices, but has {} and {}", left.shape(), right.shape());
  const Value product =
      scaled(b, b.matmul(left, right, node.flag("transA"), node.flag("transB")), node.number("alpha", 1));
  const Value addend = node.optional_input(2);
  const float beta = node.number("beta", 1);
  if (!addend || beta == 0) return {product};
  const Value sum = b.add(product, scaled(b, addend, beta));
  require(sum.shape().may_equal(product.shape()), "C {} cannot be broadcast to {}", addend.shape(), product.shape());
  return {sum};
}

/// Gaussian elimination. Each round takes the row with the largest first element as the pivot, and shrinks the matrix.
Values determinant(Builder& b, const OnnxNode& node) {
  constexpr std::int64_t kLargest = 512;
  const Value x = node.input(0);
  require(x.rank() >= 2, "needs a matrix, but has shape {}", x.shape());
  const Dim size = merge(x.dim(-1), x.dim(-2), "size");
  if (!size.is_static() || size.value() > kLargest) {
    throw Error(fmt::format("needs a fixed number of rows, at most {}", kLargest), "fix the input shapes with --input");
  }
  const Ints batch_axes = index_range(0, x.rank() - 2);
  Value rows = b.reshape(x, b.concat({b.dim_product(x, batch_axes), b.list({size.value(), size.value()})}));
  Value product = b.filled(x.element(), 1, b.concat({b.dim(rows, 0), b.list({1, 1})}));
  for (std::int64_t left = size.value(); left > 0; --left) {
    const Value best = b.emit(ArgMax{1}, {b.apply(Activation::Function::abs, b.slice(rows, 2, 0, 1))});
    const Value places = positions_along(b, rows, 1);
    const Value swapped = b.select(b.equal(places, 0), best, b.select(b.equal(places, best), 0, places));
    rows = b.emit(GatherElements{1}, {rows, b.broadcast(swapped, b.shape_of(rows))});
    const Value top = b.slice(rows, 1, 0, 1);
    const Value pivot = b.slice(top, 2, 0, 1);
    product = b.mul(product, b.select(b.equal(best, 0), pivot, b.mul(pivot, -1)));
    if (left == 1) break;
    const Value below = b.slice(rows, 1, 1, left);
    const Value factors = b.div(b.slice(below, 2, 0, 1), b.select(b.equal(pivot, 0), 1, pivot));
    rows = b.slice(b.sub(below, b.mul(factors, top)), 2, 1, left);
  }
  return {b.reshape(product, b.dims(x, batch_axes))};
}

/// Every row meets every group's weights, and the wanted products are picked. Picking the weights would copy them.
Values grouped_matmul(Builder& b, const OnnxNode& node) {
  const auto [x, weights, groups] = node.inputs<3>();
  Value products = b.swap_axes(b.matmul(b.unsqueeze(x, {0}), weights, false, node.flag("transB")), 0, 1);
  if (const Value bias = node.optional_input(3)) products = b.add(products, bias);
  return {b.emit(GatherND{1}, {products, b.unsqueeze(groups, {2})})};
}

Values matmul_integer16(Builder& b, const OnnxNode& node) {
  const auto [left, right] = node.inputs<2>();
  const ElementType sum =
      is_unsigned(left.element()) && is_unsigned(right.element()) ? ElementType::u32 : ElementType::i32;
  return {b.matmul(b.cast(left, sum), b.cast(right, sum))};
}

Values cdist(Builder& b, const OnnxNode& node) {
  const bool takes_root = node.choice<bool>("metric", {{"sqeuclidean", false}, {"euclidean", true}});
  b.keep_precision();
  const Value squares = squared_distances(b, node.input(0), node.input(1));
  return {takes_root ? b.sqrt(squares) : squares};
}

}  // namespace

std::span<const Row> matrix_rows() {
  static constexpr std::array kRows{
      Row{"Det", {11}, determinant, "ArgMax, GatherElements, Eltwise"},
      Row{"Gemm", {1}, gemm, "MatMul", "FullyConnected or GEMM"},
      Row{"MatMul", {1}, matmul, "MatMul", "FullyConnected or GEMM"},
      Row{"GroupedMatMul", {29}, grouped_matmul, "MatMul, GatherND"},
      Row{"com.microsoft.CDist", {1}, cdist, "MatMul, Eltwise"},
      Row{"com.microsoft.MatMulInteger16", {1}, matmul_integer16, "Cast, MatMul"},
  };
  return kRows;
}

Value squared_distances(Builder& b, Value rows, Value others) {
  // From the middle of the others, the rows are as short as they can be. There is no Sub, and no factor after the
  // product: OpenVINO would replace those, and forget their precision.
  const Value shift = b.mul(b.reduce(Reduce::Operation::mean, others, {0}), -1);
  const Value x = b.add(rows, shift);
  const Value y = b.add(others, shift);
  const Value lengths = b.add(b.reduce(Reduce::Operation::sum, b.mul(x, x), {1}),
                              b.reduce(Reduce::Operation::sum, b.mul(y, y), {1}, false));
  return b.max(b.add(lengths, b.matmul(x, b.mul(y, -2), false, true)), 0);
}

}  // namespace onnx2ir::mapping
