// OpenVINO's CPU plugin runs elementwise layers inside the layer before them, and sometimes along the wrong axis.

#include <algorithm>
#include <utility>

#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/matrix.hpp"

namespace onnx2ir::opset {
namespace {

/// The one input of an elementwise layer that is not constant; null if there is no such thing.
Value computed_input(const Layer& layer) {
  if (layer.as<Activation>() != nullptr || layer.as<Clamp>() != nullptr) return layer.input(0);
  if (layer.as<Eltwise>() == nullptr || std::ranges::count(layer.inputs(), nullptr, &Value::constant) != 1) return {};
  return layer.input(layer.input(0).constant() != nullptr ? 1 : 0);
}

bool is_per_channel(const Tensor& constant, std::size_t rank) {
  if (rank < 2 || constant.rank() + 1 < rank || constant.size() <= 1) return false;
  return std::cmp_equal(constant.shape()[constant.rank() + 1 - rank], constant.size());
}

bool misplaces_channels(const Layer& host) {
  if (host.as<Reduce>() != nullptr) return host.input(0).rank() == 3;
  return host.as<MatMul>() != nullptr && host.output().rank() >= 4 && !host.output().type().is_static();
}

bool would_run_in_faulty_host(Value x) {
  // More than the plugin can put into one layer.
  constexpr int kLongestChain = 32;
  for (int step = 0; x && x.has_one_use() && step < kLongestChain; ++step) {
    if (misplaces_channels(x.producer())) return true;
    x = computed_input(x.producer());
  }
  return false;
}

}  // namespace

/// max(x, x) is x, and keeps the layers apart.
Values shield_channel_constants(Builder& b, const Layer& layer) {
  const Value x = layer.as<Eltwise>() != nullptr ? computed_input(layer) : Value();
  if (!x || x.element() == ElementType::boolean || !would_run_in_faulty_host(x)) return {};
  const std::size_t place = layer.input(0) == x ? 0 : 1;
  if (!is_per_channel(*layer.input(1 - place).constant(), layer.output().rank())) return {};
  Values inputs = layer.inputs();
  inputs[place] = b.max(x, x);
  return b.emit_all(layer.op(), inputs);
}

/// The layer's result is right for the first index of its first axis alone. Max(x, x) is not run inside a Reduce.
Values shield_reduced_channels(Builder& b, const Layer& layer) {
  if (!layer.is<Reduce>() || layer.input(0).rank() != 3 || !is_float(layer.output().element())) return {};
  const std::span<const Use> uses = layer.output().uses();
  if (uses.size() != 1 || !computed_input(*uses.front().layer)) return {};
  const Value reduced = b.emit(layer.op(), layer.inputs());
  return {b.max(reduced, reduced)};
}

}  // namespace onnx2ir::opset
