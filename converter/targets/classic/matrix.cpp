#include "ir/layers/matrix.hpp"

#include <algorithm>
#include <array>

#include "converter/targets/classic/translation.hpp"

namespace onnx2ir::classic {
namespace {

/// A matrix, or a batch of them, and whether it is to be transposed.
struct Factor {
  Value value;
  bool transposed;

  Ints batch() const { return value.shape().part(0, value.rank() - 2).to_ints(); }
  std::int64_t rows() const { return value.dim(transposed ? -1 : -2).value(); }
  std::int64_t columns() const { return value.dim(transposed ? -2 : -1).value(); }
  /// The shape with another batch.
  Ints shape_in(Ints sizes) const {
    sizes.insert(sizes.end(), {value.dim(-2).value(), value.dim(-1).value()});
    return sizes;
  }
};

Factor factor(Translation& t, Value source, bool transposed, bool is_left) {
  const Value x = t.floats(source);
  if (x.rank() > 1) return {x, transposed};
  return {t.reshape(x, {1, x.dim(0).value()}), !is_left};
}

Value swap_last_axes(Translation& t, Value x) {
  Ints order = index_range(0, x.rank());
  std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  return t.permute(x, order);
}

/// FullyConnected reads the result of a global pooling, [N, C, 1, 1], as it is.
Value before_squeezing(Value matrix) {
  if (!is_made_by(matrix, "Reshape")) return matrix;
  const Value image = matrix.producer().input(0);
  return image.shape() == Shape{matrix.dim(0), matrix.dim(1), 1, 1} ? image : matrix;
}

/// Any other input becomes a matrix: the engine of 2019 takes no rank 3, and flattens higher ranks the other way.
Value fully_connected(Translation& t, const Factor& a, const Factor& b, Value bias) {
  const Value matrix = t.reshape(b.value, b.shape_in({}));
  ClassicBuilder::Blobs blobs{{"weights", *(b.transposed ? matrix : swap_last_axes(t, matrix)).constant()}};
  if (bias) blobs.push_back({"biases", t.weights(bias, "the bias")});
  const std::int64_t rows = element_count(a.batch()) * a.rows();
  const Value x = t.reshape(a.transposed ? swap_last_axes(t, a.value) : a.value, {rows, a.columns()});
  return t.add("FullyConnected", {{"out-size", b.columns()}}, {before_squeezing(x)}, {rows, b.columns()},
               std::move(blobs));
}

/// GEMM takes operands of one rank, 4 at most.
Value gemm(Translation& t, const Factor& a, const Factor& b) {
  const Ints batch = broadcast(Shape(a.batch()), Shape(b.batch())).to_ints();
  const bool fits = batch.size() <= 2;
  Values operands;
  for (const Factor& x : {a, b}) {
    Ints own = x.batch();
    own.insert(own.begin(), batch.size() - own.size(), 1);
    const Value whole = fits || element_count(own) == 1 ? x.value : t.broadcast(x.value, x.shape_in(batch));
    if (!fits) own = {element_count(own) == 1 ? 1 : element_count(batch)};
    operands.push_back(t.reshape(whole, x.shape_in(own)));
  }
  Ints shape = fits ? batch : Ints{element_count(batch)};
  shape.insert(shape.end(), {a.rows(), b.columns()});
  const Attributes attributes{
      {"alpha", 1}, {"beta", 1}, {"transpose_a", a.transposed ? 1 : 0}, {"transpose_b", b.transposed ? 1 : 0}};
  return t.add("GEMM", attributes, std::move(operands), shape);
}

Values matmul(Translation& t, const Layer& layer, const MatMul& op) {
  const ElementType element = layer.output().element();
  if (!is_float(element) &&
      !(t.exact_range(layer).fits_f32() && t.exact_range(layer).lies_in(IntegerRange::of(element)))) {
    refuse(fmt::format("IR v7 multiplies matrices in FP32, where this {} result could differ", element));
  }
  const Factor a = factor(t, layer.input(0), op.transpose_a, true);
  const Factor b = factor(t, layer.input(1), op.transpose_b, false);
  const Value bias = layer.optional_input(2);
  const bool has_weights = b.value.constant() != nullptr && element_count(b.batch()) == 1;
  const bool takes_bias = has_weights && bias && bias.constant() != nullptr;
  const Value product = has_weights ? fully_connected(t, a, b, takes_bias ? bias : Value()) : gemm(t, a, b);
  const Value y = t.reshape(product, sizes_of(layer.output()));
  return {bias && !takes_bias ? t.reshape(t.eltwise("sum", y, t.floats(bias)), sizes_of(y)) : y};
}

}  // namespace

std::span<const Lowering> matrix_lowerings() {
  static constexpr std::array kLowerings{lowering<MatMul, matmul>()};
  return kLowerings;
}

}  // namespace onnx2ir::classic
