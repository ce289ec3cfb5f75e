// OpenVINO's CPU plugin runs elementwise layers inside the layer before them, and sometimes along the wrong axis.

#include <algorithm>
#include <utility>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/resample.hpp"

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
  // The constant may turn one channel into several.
  if (host.is<Resample>()) return host.output().rank() > 1 && host.output().dim(1).may_equal(1);
  return host.as<MatMul>() != nullptr && host.output().rank() >= 4 && !host.output().type().is_static();
}

bool would_run_in_faulty_host(Value x) {
  // More than the plugin can put into one layer.
  constexpr int kLongestChain = 32;
  // A Reduce loses a reader if that is a Reduce too, since OpenVINO merges the two, or a ShapeOf that it can answer
  // from another tensor.
  const auto keeps_reading = [](const Use& use) { return !use.layer->is<Reduce, ShapeOf>(); };
  for (int step = 0; x && std::ranges::count_if(x.uses(), keeps_reading) == 1 && step < kLongestChain; ++step) {
    if (misplaces_channels(x.producer())) return true;
    x = computed_input(x.producer());
  }
  return false;
}

/// Max(x, x) is not run inside the layer before it.
Values apart_from_readers(Builder& b, const Layer& layer, bool (*may_run_inside)(const Use&)) {
  if (std::ranges::none_of(layer.output().uses(), may_run_inside)) return {};
  const Value y = b.emit(layer.op(), layer.inputs());
  return {b.max(y, y)};
}

bool reads_nothing_else(const Use& use) { return static_cast<bool>(computed_input(*use.layer)); }

/// OpenVINO splits x - y into x + (-1 * y), and x / y likewise.
bool has_step_of_its_own(const Use& use) {
  using enum Eltwise::Operation;
  return reads_nothing_else(use) || (use.input == 1 && (is_eltwise(*use.layer, sub) || is_eltwise(*use.layer, div)));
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

/// The layer's result is right for the first index of its first axis alone.
Values shield_reduced_channels(Builder& b, const Layer& layer) {
  const bool may_strike = layer.is<Reduce>() && layer.input(0).rank() != 4 && is_float(layer.output().element());
  return may_strike ? apart_from_readers(b, layer, has_step_of_its_own) : Values();
}

Values shield_reduced_integers(Builder& b, const Layer& layer) {
  const bool may_strike = layer.is<Reduce>() && is_integer(layer.output().element());
  return may_strike ? apart_from_readers(b, layer, reads_nothing_else) : Values();
}

}  // namespace onnx2ir::opset
