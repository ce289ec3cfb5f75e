#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/layers/attention.hpp"
#include "runtime/helpers/gemm.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/strides.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The matrix in the last two axes of x at a place of the batch, to which x broadcasts.
template <class T>
Matrix<T> matrix_at(const Tensor& x, const Ints& place) {
  const Ints strides = broadcast_strides(x.shape(), place.size() + 2);
  const std::int64_t first = std::inner_product(place.begin(), place.end(), strides.begin(), std::int64_t{0});
  return {x.values<T>().data() + first, x.shape()[x.rank() - 2], x.shape().back()};
}

template <class T>
void add_mask(std::span<T> scores, const Matrix<T>& mask, std::int64_t query) {
  const T* const row = &mask.at(mask.rows == 1 ? 0 : query, 0);
  for (std::size_t key = 0; key < scores.size(); ++key) scores[key] += row[mask.columns == 1 ? 0 : key];
}

template <class T>
void to_probabilities(std::span<T> scores) {
  const T largest = std::ranges::max(scores);
  double total = 0;
  for (T& score : scores) total += score = std::exp(score - largest);
  for (T& score : scores) score /= static_cast<T>(total);
}

template <class T>
void attend_one_head(float scale, const Call& call, const Ints& place, T* out) {
  const Matrix<T> queries = matrix_at<T>(call[0], place);
  const Matrix<T> keys = matrix_at<T>(call[1], place);
  const Matrix<T> values = matrix_at<T>(call[2], place);
  const Tensor* const mask = call.optional(3);
  const Matrix<T> masks = mask != nullptr ? matrix_at<T>(*mask, place) : Matrix<T>{nullptr, 0, 0};
  std::vector<T> scores(static_cast<std::size_t>(checked_multiply(queries.rows, keys.rows)));
  multiply_add(call.session(), queries, keys.transposed(), scores.data(), keys.rows);
  for (std::int64_t query = 0; query < queries.rows; ++query) {
    const std::span row(scores.data() + query * keys.rows, static_cast<std::size_t>(keys.rows));
    for (T& score : row) score *= scale;
    if (mask != nullptr) add_mask(row, masks, query);
    to_probabilities(row);
  }
  multiply_add(call.session(), Matrix<T>{scores.data(), queries.rows, keys.rows}, values, out, values.columns);
}

Tensors compute(const Attention& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const Ints batch(y.shape().begin(), y.shape().end() - 2);
  const std::int64_t head_size = size_between(y.shape(), batch.size(), y.rank());
  with_float(y.element(), [&]<class T>(T) {
    std::ranges::fill(y.writable<T>(), T{});
    T* out = y.writable<T>().data();
    Ints place(batch.size());
    for (bool more = call[2].size() > 0; more; more = advance(place, batch), out += head_size) {
      attend_one_head(layer.scale, call, place, out);
    }
  });
  return {y};
}

}  // namespace

extern const Kernel attention_kernel = kernel_of<Attention, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
