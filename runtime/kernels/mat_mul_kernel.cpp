#include <algorithm>

#include "ir/layers/matrix.hpp"
#include "runtime/helpers/gemm.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// A stack of matrices; a vector is one row.
template <class T>
struct Stack {
  Stack(const Tensor& tensor, bool transposed)
      : first{tensor.values<T>().data(), tensor.rank() > 1 ? tensor.shape()[tensor.rank() - 2] : 1,
              tensor.shape().back()},
        batch(tensor.shape().begin(), tensor.shape().end() - (tensor.rank() > 1 ? 2 : 1)) {
    if (transposed) first = first.transposed();
  }

  Matrix<T> operator[](std::int64_t index) const {
    Matrix<T> matrix = first;
    matrix.data += index * first.rows * first.columns;
    return matrix;
  }

  Matrix<T> first;
  Ints batch;
};

template <class T>
void multiply(const MatMul& layer, const Call& call, Tensor& y) {
  const Stack<T> a(call[0], layer.transpose_a && call[0].rank() > 1);
  const Stack<T> b(call[1], layer.transpose_b || call[1].rank() == 1);
  const std::int64_t columns = b.first.columns;
  const std::span out = y.writable<T>();
  if (const Tensor* bias = call.optional(2)) {
    for (auto row = out.begin(); row != out.end(); row += columns) std::ranges::copy(bias->values<T>(), row);
  } else {
    std::ranges::fill(out, T{});
  }

  if (element_count(b.batch) == 1 && !layer.transpose_a) {
    // All of a is one tall matrix, so that b is copied once.
    const Matrix<T> tall{a.first.data, std::ssize(out) / columns, a.first.columns};
    multiply_add(call.session(), tall, b.first, out.data(), columns);
    return;
  }
  const std::size_t rank = std::max(a.batch.size(), b.batch.size());
  const Ints batch(y.shape().begin(), y.shape().begin() + static_cast<std::ptrdiff_t>(rank));
  for (Rows row(batch, {broadcast_strides(a.batch, rank), broadcast_strides(b.batch, rank)}); row; ++row) {
    for (std::int64_t at = 0; at < row.length(); ++at) {
      multiply_add(call.session(), a[row.offset(0) + at * row.step(0)], b[row.offset(1) + at * row.step(1)],
                   out.data() + (row.start() + at) * a.first.rows * columns, columns);
    }
  }
}

Tensors compute(const MatMul& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_number(y.element(), [&]<class T>(T) { multiply<T>(layer, call, y); });
  return {y};
}

}  // namespace

extern const Kernel mat_mul_kernel = kernel_of<MatMul, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
