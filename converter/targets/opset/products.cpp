// Matrix products and sums that OpenVINO would get wrong.

#include <algorithm>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/attention.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::opset {
namespace {

/// Whether `size`, which x has, cannot be 0 unless `result` is empty too. A cache that has just been appended to
/// cannot.
bool is_empty_only_with(const Shape& result, const Dim& size, Value x) {
  constexpr int kMostSteps = 8;
  const auto holds = [&result](const Dim& dim) {
    const auto is_multiple = [&dim](const Dim& other) {
      return !other.is_static() && other.divide_exactly(dim).has_value();
    };
    return dim.is_static() ? dim != 0 : std::ranges::any_of(result, is_multiple);
  };
  for (int step = 0; step < kMostSteps && !holds(size); ++step) {
    const Layer& producer = x.producer();
    const auto* concat = producer.as<Concat>();
    if (concat != nullptr && x.shape()[concat->axis] == size) {
      return std::ranges::any_of(producer.inputs(), [&](Value piece) { return holds(piece.shape()[concat->axis]); });
    }
    if (!producer.traits().only_moves_data && !producer.is<Cast>()) break;
    x = producer.input(0);
  }
  return holds(size);
}

/// The same product with its operands swapped, which OpenVINO does not turn into a fully connected layer.
Values with_weights_first(Builder& b, const Layer& product) {
  const MatMul& op = *product.as<MatMul>();
  return {b.swap_axes(b.matmul(product.input(1), product.input(0), !op.transpose_b, !op.transpose_a), -2, -1)};
}

}  // namespace

/// OpenVINO moves a factor after the product into the vector, as if that had a column.
Values multiply_matrices_only(Builder& b, const Layer& layer) {
  const auto* op = layer.as<MatMul>();
  if (op == nullptr || (layer.input(0).rank() > 1 && layer.input(1).rank() > 1)) return {};
  const bool is_row = layer.input(0).rank() == 1;
  const bool is_column = layer.input(1).rank() == 1;
  const Value left = is_row ? b.unsqueeze(layer.input(0), {0}) : layer.input(0);
  const Value right = is_column ? b.unsqueeze(layer.input(1), {1}) : layer.input(1);
  Ints added;
  if (is_row) added.push_back(-2);
  if (is_column) added.push_back(-1);
  return {b.squeeze(b.matmul(left, right, op->transpose_a && !is_row, op->transpose_b && !is_column), added)};
}

/// A sum of no terms is 0. The plugin leaves its memory as it is, or fails on the layers that it has fused in.
Values guard_empty_sums(Builder& b, const Layer& layer) {
  if (!layer.is<MatMul, Attention>() || layer.input(1).rank() < 2) return {};
  if (layer.is<Attention>() && layer.as<Attention>()->has_own_keys) return {};
  const Value summed = layer.input(layer.is<MatMul>() ? 1 : 2);
  const std::int64_t axis = layer.is<MatMul>() && layer.as<MatMul>()->transpose_b ? -1 : -2;
  const Value y = layer.output();
  if (summed.dim(axis) == 0 && y.type().is_static()) return {b.filled(y.element(), 0, b.list(y.shape().to_ints()))};
  const Dim& other = layer.is<MatMul>()
                         ? layer.input(0).dim(layer.as<MatMul>()->transpose_a && layer.input(0).rank() > 1 ? -2 : -1)
                         : layer.input(1).dim(-2);
  if (is_empty_only_with(y.shape(), summed.dim(axis), summed) || is_empty_only_with(y.shape(), other, layer.input(0)))
    return {};
  // In another shape, the Select is not fused into a kernel that the plugin skips.
  const Value sums = b.emit(layer.op(), layer.inputs());
  const Value has_terms = b.less(0, b.dim(summed, axis));
  if (y.rank() < kMostKernelAxes) return {b.squeeze(b.select(has_terms, b.unsqueeze(sums, {0}), 0), {0})};
  return {b.reshape(b.select(has_terms, b.reshape(sums, {-1}), 0), b.shape_of(sums))};
}

/// The plugin leaves the result's memory as it is.
Values guard_empty_reductions(Builder& b, const Layer& layer) {
  using enum Reduce::Operation;
  const auto* op = layer.as<Reduce>();
  const std::optional<Ints> axes = op != nullptr ? constant_ints(layer.input(1)) : std::nullopt;
  if (!axes || (op->operation != sum && op->operation != prod && op->operation != l1 && op->operation != l2)) return {};
  const Value x = layer.input(0);
  const auto is_safe = [&](std::int64_t axis) { return is_empty_only_with(layer.output().shape(), x.dim(axis), x); };
  if (std::ranges::all_of(*axes, is_safe)) return {};
  const Value has_terms = b.less(0, b.squeeze(b.dim_product(x, *axes), {0}));
  return {b.select(has_terms, b.emit(*op, layer.inputs()), op->operation == prod ? 1 : 0)};
}

/// The plugin takes a stack of constant matrices for fully connected layers, and forgets that the other operand may
/// have to be repeated.
Values repeat_for_stacked_weights(Builder& b, const Layer& layer) {
  if (!layer.is<MatMul>() || layer.input(0).type().is_static() || !layer.input(1).type().is_static()) return {};
  const Value x = layer.input(0);
  const Value weights = layer.input(1);
  if (weights.rank() != 3 || weights.dim(0) == 1 || x.rank() < 2 || x.rank() > 3) return {};
  if (x.rank() == 3 && x.dim(0) == weights.dim(0)) return {};
  return {b.emit(layer.op(), {b.broadcast(x, b.list({weights.dim(0).value(), 1, 1})), weights})};
}

/// Constant weights with at most two axes longer than 1 are taken for one matrix, whichever axes those are.
Values put_thin_weights_first(Builder& b, const Layer& layer) {
  if (!layer.is<MatMul>() || layer.input(0).rank() < 2 || layer.input(1).rank() < 3) return {};
  const Value weights = layer.input(1);
  const auto is_long = [](const Dim& size) { return size != 1; };
  if (std::ranges::count_if(weights.shape(), is_long) > 2 || !needs_only_constants(weights.producer())) return {};
  const bool is_one_matrix = std::none_of(weights.shape().begin(), weights.shape().end() - 2, is_long);
  return is_one_matrix && layer.input(0).rank() >= weights.rank() ? Values() : with_weights_first(b, layer);
}

/// The plugin's kernel for matrices of up to 2 x 2 overlooks the transposition of a row or a column.
Values reshape_transposed_vectors(Builder& b, const Layer& layer) {
  if (!layer.is<MatMul>() || layer.input(0).rank() < 3 || layer.input(1).rank() < 3) return {};
  const auto may_be_small = [](Value x) {
    return std::all_of(x.shape().end() - 2, x.shape().end(),
                       [](const Dim& size) { return !size.is_static() || size.value() <= 2; });
  };
  if (!std::ranges::all_of(layer.inputs(), may_be_small)) return {};
  MatMul op = *layer.as<MatMul>();
  const auto untransposed = [&b](Value x, bool& is_transposed) {
    if (!is_transposed || (x.dim(-1) != 1 && x.dim(-2) != 1)) return x;
    is_transposed = false;
    return x.dim(-1) == 1 ? b.unsqueeze(b.squeeze(x, {-1}), {-2}) : b.unsqueeze(b.squeeze(x, {-2}), {-1});
  };
  const Values inputs{untransposed(layer.input(0), op.transpose_a), untransposed(layer.input(1), op.transpose_b)};
  return inputs == layer.inputs() ? Values() : b.emit_all(op, inputs);
}

/// The AVX-512 kernel for a few rows sums 16 terms at once, and fills up with whatever its registers held times zero.
Values lengthen_short_sums(Builder& b, const Layer& layer) {
  constexpr std::int64_t kLanes = 16;
  const auto* op = layer.as<MatMul>();
  if (op == nullptr || layer.input(0).rank() < 2 || layer.input(1).rank() < 2) return {};
  const Value y = layer.output();
  const Dim& terms = layer.input(0).dim(op->transpose_a ? -2 : -1);
  const auto is_from = [](std::int64_t least, const Dim& size) {
    return size.is_static() && size.value() >= least && size.value() < kLanes;
  };
  // With constant weights, the rows of all matrices count together.
  const bool has_few_rows = is_from(3, y.dim(-2)) || is_from(3, y.shape().part(0, y.rank() - 1).element_count());
  if (!is_from(1, terms) || !has_few_rows) return {};
  const auto lengthened = [&](Value x, bool is_last_axis) {
    Ints end(x.rank(), 0);
    end[x.rank() - (is_last_axis ? 1 : 2)] = kLanes - terms.value();
    return b.pad(x, Ints(x.rank(), 0), end);
  };
  return {b.emit(*op, {lengthened(layer.input(0), !op->transpose_a), lengthened(layer.input(1), op->transpose_b)})};
}

/// To give each thread some rows, OpenVINO reshapes the queries for the whole of its attention kernel.
Values copy_shared_queries(Builder& b, const Layer& layer) {
  if (!layer.is<MatMul, Attention>() || !layer.output().type().is_static()) return {};
  Values inputs = layer.inputs();
  const auto reads_as_values = [&layer](const Use& use) {
    if (layer.is<Attention>()) return use.layer == &layer && use.input == 2;
    return use.layer != &layer && use.layer->is<MatMul>() && use.input == 1 &&
           use.layer->input(0).made_by<SoftMax>() != nullptr;
  };
  if (std::ranges::none_of(inputs[0].uses(), reads_as_values)) return {};
  inputs[0] = b.max(inputs[0], inputs[0]);
  return b.emit_all(layer.op(), std::move(inputs));
}

/// The fully connected layer that would take the product's place lacks its mark of precision.
Values put_precise_weights_first(Builder& b, const Layer& layer) {
  if (!layer.is<MatMul>() || !layer.is_precise() || layer.output().element() != ElementType::f32) return {};
  const bool has_weights = layer.input(0).constant() == nullptr && layer.input(1).constant() != nullptr;
  return has_weights && layer.input(0).rank() == 2 && layer.input(1).rank() == 2 ? with_weights_first(b, layer)
                                                                                 : Values();
}

}  // namespace onnx2ir::opset
