// Finds LayerNorm in means and elementwise arithmetic.

#include "converter/passes/passes.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/normalization.hpp"

namespace onnx2ir::passes {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;

/// The base, if `value` is that power of something; else null.
Value base_of(Value value, double exponent) {
  if (!value) return {};
  const Layer& layer = value.producer();
  if (is_eltwise(layer, Operation::pow) && single_number(layer.input(1)) == exponent) return layer.input(0);
  if (exponent == 2 && is_eltwise(layer, Operation::mul) && layer.input(0) == layer.input(1)) return layer.input(0);
  if (exponent == -1 && is_eltwise(layer, Operation::div) && single_number(layer.input(0)) == 1.0)
    return layer.input(1);
  const auto* activation = layer.as<Activation>();
  return exponent == 0.5 && activation != nullptr && activation->function == Function::sqrt ? layer.input(0) : Value();
}

struct Mean {
  Value of;
  Ints axes;
};

std::optional<Mean> as_mean(Value value) {
  const auto* reduce = value.made_by<Reduce>();
  if (reduce == nullptr || reduce->operation != Reduce::Operation::mean || !reduce->keep_dims) return std::nullopt;
  const std::optional<Ints> given = constant_ints(value.producer().input(1));
  if (!given || given->empty()) return std::nullopt;
  Ints axes = normalize_axes(*given, value.rank());
  std::ranges::sort(axes);
  return Mean{value.producer().input(0), axes};
}

/// An Mvn, if `centred` is x minus its mean, and `spread` is x's variance plus a number.
Values as_mvn(Builder& b, Value centred, Value spread) {
  if (!spread || !is_eltwise(centred.producer(), Operation::sub) || !is_eltwise(spread.producer(), Operation::sum)) {
    return {};
  }
  const Value x = centred.producer().input(0);
  const std::optional<Mean> mean = as_mean(centred.producer().input(1));
  const std::size_t side = spread.producer().input(0).constant() != nullptr ? 0 : 1;
  const std::optional<double> epsilon = single_number(spread.producer().input(side));
  const std::optional<Mean> variance = as_mean(spread.producer().input(1 - side));
  if (!mean || !variance || !epsilon || *epsilon < 0 || mean->of != x || variance->axes != mean->axes) return {};
  if (base_of(variance->of, 2) != centred || spread.rank() != x.rank()) return {};
  return {b.emit(Mvn{mean->axes, static_cast<float>(*epsilon)}, {x})};
}

}  // namespace

Values fuse_layer_norm(Builder& b, const Layer& layer) {
  if (!layer.is<Eltwise>() || !is_float(layer.output().element()) || !layer.output().type().shape) return {};
  if (is_eltwise(layer, Operation::div)) return as_mvn(b, layer.input(0), base_of(layer.input(1), 0.5));
  if (!is_eltwise(layer, Operation::mul)) return {};
  const std::size_t side = is_eltwise(layer.input(0).producer(), Operation::sub) ? 0 : 1;
  const Value factor = layer.input(1 - side);
  const Value spread = base_of(factor, -0.5);
  return as_mvn(b, layer.input(side), spread ? spread : base_of(base_of(factor, -1), 0.5));
}

}  // namespace onnx2ir::passes
