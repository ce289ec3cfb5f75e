// Finds attention in two MatMuls with a SoftMax between them.

#include "ir/layers/attention.hpp"

#include <algorithm>
#include <cmath>

#include "converter/passes/passes.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/reshaping.hpp"

namespace onnx2ir::passes {
namespace {

using Operation = Eltwise::Operation;

/// Bounds the search back from the softmax, and through a tensor's factors.
constexpr std::size_t kMostSteps = 3;

/// Adding a number this low to a score gives that number, so it makes no difference whether it is added or filled in.
constexpr double kAbsorbsScores = -1e30;

/// x without the constant factors applied to it, which are multiplied into `scale`.
Value unscaled(Value x, double& scale) {
  for (std::size_t step = 0; step < kMostSteps; ++step) {
    const Layer& layer = x.producer();
    const bool divides = is_eltwise(layer, Operation::div);
    if (!divides && !is_eltwise(layer, Operation::mul)) break;
    const std::size_t side = !divides && layer.input(0).constant() != nullptr ? 0 : 1;
    const std::optional<double> number = single_number(layer.input(side));
    if (!number || layer.input(1 - side).rank() != x.rank()) break;
    scale = divides ? scale / *number : scale * *number;
    x = layer.input(1 - side);
  }
  return x;
}

/// A layer that masks the scores in its input `scores`: an Add, or a Select with a number.
struct Masking {
  const Layer* layer;
  std::size_t scores;
};

struct Scores {
  const Layer* product;
  double scale;
  /// In the order in which they apply.
  std::vector<Masking> maskings;
};

/// Whether broadcasting `operand` against `scores` leaves their shape, as far as that is known.
bool fits(Value operand, Value scores) {
  if (operand.rank() > scores.rank()) return false;
  return std::equal(operand.shape().rbegin(), operand.shape().rend(), scores.shape().rbegin(),
                    [](const Dim& own, const Dim& wanted) { return own == 1 || wanted != 1; });
}

bool masks(const Layer& layer, std::size_t scores) {
  const Value given = layer.input(scores);
  if (!std::ranges::all_of(layer.inputs(), [given](Value input) { return fits(input, given); })) return false;
  if (layer.as<Select>() == nullptr) return true;
  return scores > 0 && single_number(layer.input(3 - scores)).value_or(0) <= kAbsorbsScores;
}

std::optional<Scores> trace_scores(Value value, std::size_t steps = kMostSteps) {
  double scale = 1;
  const Value source = unscaled(value, scale);
  if (!value.has_one_use() || !source.has_one_use()) return std::nullopt;
  const Layer& layer = source.producer();
  if (const auto* matmul = layer.as<MatMul>()) {
    const bool is_plain = !matmul->transpose_a && layer.inputs().size() == 2;
    return is_plain ? std::optional(Scores{&layer, scale, {}}) : std::nullopt;
  }
  if (steps == 0 || source != value || (!is_eltwise(layer, Operation::sum) && layer.as<Select>() == nullptr)) return {};
  for (std::size_t index = 0; index < layer.inputs().size(); ++index) {
    std::optional<Scores> found = masks(layer, index) ? trace_scores(layer.input(index), steps - 1) : std::nullopt;
    if (!found) continue;
    found->maskings.push_back({&layer, index});
    return found;
  }
  return std::nullopt;
}

/// What the maskings make of scores that are 0; null if there are none.
Value build_mask(Builder& b, const std::vector<Masking>& maskings) {
  Value mask;
  for (const auto& [layer, scores] : maskings) {
    Values inputs = layer->inputs();
    inputs[scores] = mask ? mask : b.scalar(layer->output().element(), 0);
    mask = !mask && layer->as<Select>() == nullptr ? inputs[1 - scores] : b.emit(layer->op(), inputs);
  }
  return mask;
}

/// PyTorch replaces the NaNs of fully masked rows by zeros. Returns the weights before that, or null.
Value before_nan_guard(Value weights) {
  if (weights.made_by<Select>() == nullptr) return {};
  const Values& inputs = weights.producer().inputs();
  const auto* test = inputs[0].made_by<Activation>();
  const bool tests_weights = test != nullptr && test->function == Activation::Function::is_nan &&
                             inputs[0].has_one_use() && inputs[0].producer().input(0) == inputs[2];
  return tests_weights && single_number(inputs[1]) == 0.0 && fits(inputs[1], inputs[2]) ? inputs[2] : Value();
}

bool may_hide_all(Value mask) {
  const auto is_finite = [](Value number) { return std::isfinite(single_number(number).value_or(kMasked)); };
  return mask.made_by<Select>() == nullptr || !is_finite(mask.producer().input(1)) ||
         !is_finite(mask.producer().input(2));
}

/// The input of a Reshape that changes nothing but the batch axes; else null.
Value before_batch_reshape(Value x) {
  const Value source = x.made_by<Reshape>() != nullptr ? x.producer().input(0) : Value();
  const bool same_matrices =
      source && source.type().shape && source.rank() >= 2 && source.dim(-1) == x.dim(-1) && source.dim(-2) == x.dim(-2);
  return same_matrices ? source : Value();
}

/// The keys, given the right operand of their product. The dynamo exporter transposes them with their batch flattened.
Value untransposed(Builder& b, Value x) {
  const Value flat = before_batch_reshape(x);
  const auto* permute = flat ? flat.made_by<Permute>() : nullptr;
  if (permute != nullptr && permute->order == Ints{0, 2, 1}) {
    const Value key = before_batch_reshape(flat.producer().input(0));
    if (key && key.shape().part(0, key.rank() - 2) == x.shape().part(0, x.rank() - 2)) return key;
  }
  return b.swap_axes(x, -2, -1);
}

}  // namespace

Values fuse_attention(Builder& b, const Layer& layer) {
  const auto* matmul = layer.as<MatMul>();
  if (matmul == nullptr || matmul->transpose_a || layer.inputs().size() != 2 || !layer.input(0).has_one_use())
    return {};
  const Value guarded = before_nan_guard(layer.input(0));
  const Value weights = guarded ? guarded : layer.input(0);
  const auto* softmax = weights.made_by<SoftMax>();
  const std::size_t rank = weights.rank();
  if (softmax == nullptr || softmax->log || softmax->axis + 1 != rank || rank < 3) return {};
  const std::optional<Scores> scores = trace_scores(weights.producer().input(0));
  if (!scores || weights.uses().size() != (guarded ? 2 : 1)) return {};

  double scale = scores->scale;
  const Layer& product = *scores->product;
  const Value query = unscaled(product.input(0), scale);
  Value key = unscaled(product.input(1), scale);
  if (query.rank() != rank || key.rank() != rank || layer.input(1).rank() != rank) return {};
  // With heads of size 1 it is only an outer product.
  if (!std::isnormal(static_cast<float>(scale)) || query.dim(-1) == 1) return {};
  if (!product.as<MatMul>()->transpose_b) key = untransposed(b, key);
  const Value value = matmul->transpose_b ? b.swap_axes(layer.input(1), -2, -1) : layer.input(1);

  const Value mask = build_mask(b, scores->maskings);
  const Value result = attend(b, query, key, value, mask, static_cast<float>(scale));
  return {guarded && mask && may_hide_all(mask) ? zero_where_all_masked(b, result, mask) : result};
}

}  // namespace onnx2ir::passes
