#include <array>
#include <cmath>

#include "mapping/ops/families.hpp"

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
  require(left.rank() == 2 && right.rank() == 2, "needs matrices, but has {} and {}", left.shape(), right.shape());
  const Value product =
      scaled(b, b.matmul(left, right, node.flag("transA"), node.flag("transB")), node.number("alpha", 1));
  const Value addend = node.optional_input(2);
  const float beta = node.number("beta", 1);
  if (!addend || beta == 0) return {product};
  const Value sum = b.add(product, scaled(b, addend, beta));
  require(sum.shape().may_equal(product.shape()), "C {} cannot be broadcast to {}", addend.shape(), product.shape());
  return {sum};
}

constexpr std::array kRows{
    Row{"Gemm", {1}, gemm, "MatMul", "FullyConnected or GEMM"},
    Row{"MatMul", {1}, matmul, "MatMul", "FullyConnected or GEMM"},
};

}  // namespace

std::span<const Row> matrix_rows() { return kRows; }

}  // namespace onnx2ir::mapping
