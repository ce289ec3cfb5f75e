// Where OpenVINO's 32-bit arithmetic can show, and the warnings about what no IR can avoid.

#include "converter/targets/opset/limits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "converter/rewriting/constant_folding.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/indexing.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/selection.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;

/// Up to here f32 holds every integer.
constexpr double kExactInFloat = 1 << 24;
/// No stride or size is scaled by this much, but a hash is.
constexpr double kLargeFactor = 1 << 16;

bool exceeds(const Tensor& tensor, double bound) {
  const auto [low, high] = tensor.extremes();
  return low < -bound || high > bound;
}

bool is_constant_beyond(Value value, double bound) {
  return value.constant() != nullptr && exceeds(*value.constant(), bound);
}

bool is_size_or_position(Value value) {
  const Op& op = xml::original(value.producer().op());
  return op.traits().gives_positions && (value.index() == 1 || !op.is<TopK, Pooling>());
}

/// The inputs whose elements end up in a layer's result. Empty if there is no telling.
std::span<const Value> sources_of(const Layer& layer) {
  const Op& op = xml::original(layer.op());
  const std::span<const Value> inputs = layer.inputs();
  if (op.traits().only_moves_data || op.is<TopK>()) return inputs.first(1);
  const auto* eltwise = op.as<Eltwise>();
  if (eltwise != nullptr && eltwise->is(Operation::pow, Operation::shift_left)) {
    return {};
  }
  const bool passes_on = op.is<Activation, Cast, Clamp, Concat, CumSum, Eltwise, Pad, Permute, Range, Reduce,
                               ScatterElements, ScatterND, Select>();
  return passes_on ? inputs : std::span<const Value>();
}

bool is_data(Value value) { return value.constant() == nullptr && !is_modest(value); }

bool computes_in_f64(const Layer& layer) {
  if (layer.as<Output>() != nullptr) {
    return layer.input(0).element() == f64 && is_constant_beyond(layer.input(0), highest_value(f32));
  }
  return std::ranges::any_of(layer.outputs(), [](Value output) { return output.element() == f64 && is_data(output); });
}

bool may_exceed_32_bits(const Layer& layer) {
  constexpr double kLargest = std::numeric_limits<std::int32_t>::max();
  if (layer.as<Output>() != nullptr)
    return layer.input(0).element() == i64 && is_constant_beyond(layer.input(0), kLargest);
  if (layer.is<Cast>() && layer.output().element() == i64 && is_float(layer.input(0).element())) {
    // Nothing bounds a float that the user feeds, unless it serves as an index.
    const auto is_index = [](const Use& use) { return use.input > 0 && use.layer->traits().only_moves_data; };
    return layer.input(0).producer().is<Input>() && !std::ranges::all_of(layer.output().uses(), is_index);
  }
  const auto* eltwise = layer.as<Eltwise>();
  if (eltwise == nullptr || layer.output().element() != i64) return false;
  const Operation operation = eltwise->operation;
  // A bound that is too wide for 32 bits saturates, and still does its job.
  if (operation == Operation::min || operation == Operation::max) return false;
  const auto has_constant_beyond = [&layer](double bound) {
    return std::ranges::any_of(layer.inputs(), [bound](Value input) { return is_constant_beyond(input, bound); });
  };
  if (has_constant_beyond(kLargest)) return true;
  return operation == Operation::mul && has_constant_beyond(kLargeFactor) &&
         std::ranges::any_of(layer.inputs(), is_data);
}

bool needs_unsigned_range(const Layer& layer) {
  if (layer.inputs().empty() || layer.input(0).constant() != nullptr) return false;
  const ElementType element = layer.input(0).element();
  if (element != u32 && element != u64) return false;
  const auto* eltwise = layer.as<Eltwise>();
  const bool is_sign_blind = eltwise != nullptr ? eltwise->is(Operation::sum, Operation::sub, Operation::mul) ||
                                                      (eltwise->is_bitwise() && !eltwise->is(Operation::shift_right))
                                                : !layer.is<Cast, Reduce, TopK, ArgMax>();
  return (element == u64 || !is_sign_blind) && is_data(layer.input(0));
}

bool passes_integers_through_floats(const Layer& layer) {
  const auto* eltwise = layer.as<Eltwise>();
  const bool is_power = eltwise != nullptr && eltwise->operation == Operation::pow && !is_small_power(layer);
  return (is_power || layer.as<MatMul>() != nullptr) && is_integer(layer.output().element()) &&
         std::ranges::any_of(layer.inputs(), is_data);
}

bool computes_with_wide_integers(const Layer& layer) {
  const auto* eltwise = layer.as<Eltwise>();
  const bool computes = eltwise != nullptr ? !eltwise->is_logical() : layer.is<Activation, Reduce, TopK, ArgMax>();
  if (layer.is<Select>()) return may_be_large(layer.output());
  if (!computes || !is_integer(layer.input(0).element())) return false;
  const std::size_t width = bit_width(layer.input(0).element());
  if (width == 16 && eltwise != nullptr && eltwise->is(Operation::mul)) return true;
  // Rounding keeps a large number apart from every small one.
  const auto large = std::ranges::count_if(layer.inputs(), [](Value input) { return !is_modest(input); });
  return large > (eltwise != nullptr && eltwise->is_comparison() ? 1 : 0);
}

bool takes_or_gives_halves(const Layer& layer) {
  return (layer.is<Input>() && layer.output().element() == f16) ||
         (layer.is<Output>() && layer.input(0).element() == f16);
}

bool gives_u32(const Layer& layer) {
  return layer.is<Output>() && layer.input(0).element() == u32 && layer.input(0).constant() == nullptr;
}

/// OpenVINO keeps one kernel for all dynamic layers of a kind, and the first that it builds may stop at six axes.
/// It turns a Broadcast into a product with ones.
bool computes_on_many_dynamic_axes(const Layer& layer) {
  if (!layer.is<Eltwise, Select, Activation, Clamp, Broadcast>()) return false;
  const TensorType& type = layer.output().type();
  return type.shape && type.shape->size() > kMostKernelAxes && !type.is_static();
}

struct Limit {
  bool (*applies)(const Layer&);
  std::string_view cause;
  Releases releases;
};

constexpr std::array kLimits{
    Limit{computes_in_f64, "OpenVINO computes f64 in f32, and gives the largest f32 for an infinite f64 result"},
    Limit{may_exceed_32_bits, "OpenVINO computes i64 in 32 bits, which this value may exceed"},
    Limit{needs_unsigned_range, "OpenVINO computes u32 and u64 as i32, so values from 2^31 on go wrong"},
    Limit{passes_integers_through_floats, "OpenVINO computes this in f32, so results beyond 2^24 are rounded"},
    Limit{computes_on_many_dynamic_axes,
          "OpenVINO may compute only a part of a dynamic tensor with more than six axes; a static shape avoids that"},
    Limit{computes_with_wide_integers,
          "OpenVINO before 2022.3 computes integers in f32, so values beyond 2^24 are rounded", until(2022, 1)},
    Limit{suppresses_boxes,
          "OpenVINO 2022.1 gives an output of dynamic size only through its API 2.0, and while the Core object lives",
          until(2022, 1)},
    Limit{takes_or_gives_halves, "OpenVINO before 2024 makes the infinities in f16 inputs and outputs finite",
          until(2023, 3)},
    Limit{gives_u32, "OpenVINO before 2026 loses u32 outputs from 2^31 on", until(2025, 3)},
};

}  // namespace

bool is_modest(Value value) {
  // Bounds the work per question. Giving up errs on the safe side.
  constexpr std::size_t kMostVisits = 256;
  Values found{value};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const Value current = found[next];
    if (current.element() == boolean || (is_integer(current.element()) && bit_width(current.element()) <= 16)) continue;
    if (const Tensor* known = current.constant()) {
      if (known->size() > kSmallConstant || exceeds(*known, kExactInFloat)) return false;
    } else if (!is_size_or_position(current)) {
      const std::span<const Value> sources = sources_of(current.producer());
      if (sources.empty() || found.size() + sources.size() > kMostVisits) return false;
      for (const Value source : sources) {
        if (std::ranges::find(found, source) == found.end()) found.push_back(source);
      }
    }
  }
  return true;
}

bool may_be_large(Value value) {
  return is_integer(value.element()) && bit_width(value.element()) >= 32 && !is_modest(value);
}

bool suppresses_boxes(const Layer& layer) { return xml::original(layer.op()).is<NonMaxSuppression>(); }

bool is_stored(Value value) {
  constexpr std::size_t kMostVisits = 32;
  Values found{value};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const Layer& producer = found[next].producer();
    if (producer.is<Input>() || producer.traits().random || producer.traits().stateful || found.size() > kMostVisits)
      return false;
    found.insert(found.end(), producer.inputs().begin(), producer.inputs().end());
  }
  return true;
}

bool is_small_power(const Layer& layer) {
  const Tensor* exponent = layer.input(1).constant();
  return exponent != nullptr && exponent->size() == 1 && exponent->rank() <= layer.input(0).rank() &&
         exponent->int_at(0) >= 1 && exponent->int_at(0) <= 32;
}

std::vector<LimitMet> limits_met(const Graph& graph, Releases releases) {
  std::vector<Limit> untold(kLimits.begin(), kLimits.end());
  std::erase_if(untold, [releases](const Limit& limit) { return !limit.releases.overlaps(releases); });
  std::vector<LimitMet> met;
  for_each_layer(graph, [&](const Layer& layer) {
    std::erase_if(untold, [&](const Limit& limit) {
      if (!limit.applies(layer)) return false;
      met.push_back({limit.releases, problem_at(layer, std::string(limit.cause))});
      return true;
    });
  });
  return met;
}

}  // namespace onnx2ir::opset
