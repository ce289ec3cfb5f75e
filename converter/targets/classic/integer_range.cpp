#include "converter/targets/classic/integer_range.hpp"

#include <cmath>
#include <limits>

#include "ir/layers/elementwise.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"

namespace onnx2ir::classic {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr IntegerRange kAnything{-kInfinity, kInfinity};

IntegerRange either(const IntegerRange& a, const IntegerRange& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

IntegerRange product(const IntegerRange& a, const IntegerRange& b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

IntegerRange eltwise_range(const Eltwise& layer, const IntegerRange& a, const IntegerRange& b) {
  if (layer.is_comparison() || layer.is_logical()) return {0, 1};
  const bool is_natural = a.low >= 0 && b.low >= 0;
  switch (layer.operation) {
    case Eltwise::Operation::sum: return {a.low + b.low, a.high + b.high};
    case Eltwise::Operation::sub: return {a.low - b.high, a.high - b.low};
    case Eltwise::Operation::mul: return product(a, b);
    case Eltwise::Operation::div: return {is_natural ? 0 : -a.magnitude(), a.magnitude()};
    case Eltwise::Operation::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Eltwise::Operation::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Eltwise::Operation::mod: return {is_natural ? 0 : -b.magnitude(), b.magnitude()};
    case Eltwise::Operation::floor_mod: return either(b, {0, 0});
    default: return kAnything;
  }
}

IntegerRange reduce_range(const Layer& layer, Reduce::Operation operation, const IntegerRange& x) {
  const Dim outputs = layer.output().shape().element_count();
  const double count =
      outputs == 0 ? 0 : static_cast<double>((layer.input(0).shape().element_count() / outputs).value());
  switch (operation) {
    case Reduce::Operation::sum: return product(x, {count, count});
    case Reduce::Operation::l1:
    case Reduce::Operation::l2: return {0, x.magnitude() * count};
    case Reduce::Operation::prod:
      return {x.low < 0 ? -std::pow(x.magnitude(), count) : 0, std::pow(x.magnitude(), count)};
    default: return x;
  }
}

IntegerRange places_along(Value x, std::size_t axis) { return {0, static_cast<double>(x.shape()[axis].value() - 1)}; }

bool moves_first_input(const Layer& layer) {
  return layer.traits().only_reshapes || layer.as<Permute>() != nullptr || layer.as<Broadcast>() != nullptr ||
         layer.as<Tile>() != nullptr || layer.as<Split>() != nullptr || layer.as<Slice>() != nullptr ||
         layer.as<Gather>() != nullptr || layer.as<Resample>() != nullptr;
}

}  // namespace

IntegerRange IntegerRange::of(ElementType element) {
  return element == ElementType::boolean ? IntegerRange{0, 1}
                                         : IntegerRange{lowest_value(element), highest_value(element)};
}

IntegerRange IntegerRange::of(const Tensor& tensor) {
  if (tensor.size() == 0) return {};
  const auto [low, high] = tensor.extremes();
  return {low, high};
}

IntegerRange result_range(const Layer& layer, std::size_t output, std::span<const IntegerRange> inputs) {
  if (const auto* top = layer.as<TopK>()) return output == 0 ? inputs[0] : places_along(layer.input(0), top->axis);
  if (moves_first_input(layer)) return inputs[0];
  if (const auto* eltwise = layer.as<Eltwise>()) return eltwise_range(*eltwise, inputs[0], inputs[1]);
  if (const auto* reduce = layer.as<Reduce>()) return reduce_range(layer, reduce->operation, inputs[0]);
  if (const auto* search = layer.as<ArgMax>()) return places_along(layer.input(0), search->axis);
  if (layer.as<Select>() != nullptr) return either(inputs[1], inputs[2]);
  if (layer.as<Pad>() != nullptr) return either(inputs[0], inputs[3]);
  if (layer.as<Cast>() != nullptr && !is_float(layer.input(0).element())) return inputs[0];
  if (const auto* matmul = layer.as<MatMul>(); matmul != nullptr && inputs.size() == 2) {
    const Value a = layer.input(0);
    const auto depth = static_cast<double>(a.dim(matmul->transpose_a && a.rank() > 1 ? -2 : -1).value());
    return product(product(inputs[0], inputs[1]), {0, depth});
  }
  if (layer.as<Concat>() == nullptr) return kAnything;
  IntegerRange range = inputs[0];
  for (const IntegerRange& piece : inputs) range = either(range, piece);
  return range;
}

}  // namespace onnx2ir::classic
