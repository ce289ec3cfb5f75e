#include "converter/compress/fp16.hpp"

#include <algorithm>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/deferred_tensor.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/attention.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/fake_quantize.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/normalization.hpp"
#include "ir/layers/quantization.hpp"
#include "ir/layers/resample.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/sampling.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/forms.hpp"
#include "runtime/helpers/convert.hpp"

namespace onnx2ir {
namespace {

using enum ElementType;
using Operation = Eltwise::Operation;
using ValueSet = std::unordered_set<Value, Value::Hash>;

/// From here on FP16 is off by up to 1/64, which a sum that cancels leaves behind in full.
constexpr float kLargeOffset = 32;
/// A projection of coordinates onto frequencies is no larger than this. Larger weights are ordinary ones.
constexpr std::size_t kLargestFrequencyMatrix = 1U << 16U;

const Op& op_of(const Layer& layer) { return xml::original(layer.op()); }

/// Whether the least change in this input can make the result jump.
bool is_abrupt(const Layer& layer, std::size_t input) {
  const Op& op = op_of(layer);
  // An exponent, a grid of levels, or the places to sample at.
  const bool is_setting =
      op.is<FakeQuantize, Quantize, Dequantize, Resample, GridSample>() || is_eltwise(layer, Operation::pow);
  return op.traits().stepwise || (is_setting && input > 0);
}

/// A MatMul that sums over one element is a table of products, as of positions and frequencies.
bool is_outer_product(const Layer& layer) {
  const auto* matmul = op_of(layer).as<MatMul>();
  if (matmul == nullptr || !layer.input(0).type().shape || layer.input(0).rank() < 2) return false;
  return layer.input(0).dim(matmul->transpose_a ? -2 : -1) == 1;
}

/// Finds, walking backward, the values whose small errors become large ones.
class DelicateValues {
 public:
  /// `periodic` follows angles, which also lie behind small matrices; otherwise thresholds are followed.
  DelicateValues(bool periodic, ValueSet& found) : periodic_(periodic), found_(found) {}

  /// Returns whether one of the graph's inputs is delicate.
  bool mark(const Graph& graph, bool outputs_are_delicate) {
    for (auto layer = graph.end(); layer != graph.begin();) {
      --layer;
      visit(*layer, layer->as<Output>() != nullptr ? outputs_are_delicate : is_delicate(*layer));
    }
    return std::ranges::any_of(graph.inputs(), [this](const Layer* input) { return is_delicate(*input); });
  }

 private:
  bool is_delicate(const Layer& layer) const {
    return std::ranges::any_of(layer.outputs(), [this](Value output) { return found_.contains(output); });
  }

  void visit(const Layer& layer, bool delicate) {
    bool passes_on = delicate && !op_of(layer).is<SoftMax, ShapeOf, Attention>();
    for (const Graph* body : layer.op().bodies()) passes_on = mark(*body, delicate) || passes_on;
    const bool averages = op_of(layer).traits().has_weights && !is_outer_product(layer);
    for (std::size_t index = 0; index < layer.inputs().size(); ++index) {
      const Value input = layer.input(index);
      const bool is_source = periodic_ ? op_of(layer).traits().periodic : is_abrupt(layer, index);
      const bool is_frequencies =
          periodic_ && input.constant() != nullptr && input.constant()->size() <= kLargestFrequencyMatrix;
      if (is_float(input.element()) && (is_source || (passes_on && (!averages || is_frequencies))))
        found_.insert(input);
    }
  }

  bool periodic_;
  ValueSet& found_;
};

bool is_added(const Use& use) {
  const Op& op = op_of(*use.layer);
  if (const auto* eltwise = op.as<Eltwise>()) {
    return eltwise->operation == Operation::sum || eltwise->operation == Operation::sub;
  }
  return use.input == 2 && (op.as<ScaleShift>() != nullptr || (op.traits().has_weights && !is_weight_input(use)));
}

/// Whether each element scales a value by itself, so that none may lose its digits.
bool is_factor(const Use& use) {
  const Op& op = op_of(*use.layer);
  const auto* eltwise = op.as<Eltwise>();
  if (eltwise == nullptr) return op.as<ScaleShift>() != nullptr && use.input == 1;
  return eltwise->operation == Operation::mul || eltwise->operation == Operation::div;
}

std::string name_of(Value constant) {
  if (!constant.name().empty() || constant.uses().empty()) return constant.name();
  const Use& use = constant.uses().front();
  const std::string& own = constant.producer().name();
  return own.empty() || own == use.layer->name() ? fmt::format("input {} of {}", use.input, use.layer->name()) : own;
}

/// Empty if FP16 will do.
std::string_view objection(Value constant, const Survey& values, const ValueSet& delicate) {
  if (values.largest > highest_value(ElementType::f16)) return "would overflow";
  const bool is_small = constant.constant()->size() <= kSmallConstant;
  const bool each_counts = is_small && std::ranges::any_of(constant.uses(), is_factor);
  // Trained weights always have a few next to zero, which add nothing to their sums.
  if (values.tiny > (each_counts ? 0 : values.nonzero / 4)) return "would vanish";
  if (values.is_short && values.tiny == 0) return {};
  if (delicate.contains(constant)) return "feeds an angle or a threshold";
  if (is_small && values.largest > kLargeOffset && std::ranges::any_of(constant.uses(), is_added)) {
    return "is a large offset";
  }
  return {};
}

/// A single number saves nothing, and OpenVINO wants the settings of a layer as they are.
bool is_worth_a_cast(Value constant) {
  const auto computes = [](const Use& use) {
    const Op& op = op_of(*use.layer);
    return op.traits().has_weights || !op.bodies().empty() ||
           op.is<Eltwise, Gather, Concat, Select, Reshape, Permute, Output>();
  };
  const std::size_t size = constant.constant()->size();
  return size > kSmallConstant || (size > 1 && std::ranges::all_of(constant.uses(), computes));
}

}  // namespace

Fp16Plan::Fp16Plan(const Graph& graph, bool of_all_floats) {
  Values constants;
  Tensors tensors;
  for_each_layer(graph, [&](const Layer& layer) {
    if (!layer.is<Constant>()) return;
    const ElementType element = layer.output().element();
    if (element != f32 && (!of_all_floats || !is_float(element) || element == f16)) return;
    tensors.push_back(runtime::convert(*constants.emplace_back(layer.output()).constant(), f32));
  });
  ValueSet delicate;
  for (const bool periodic : {true, false}) {
    ValueSet found;
    DelicateValues(periodic, found).mark(graph, false);
    delicate.merge(found);
  }

  const std::vector<Survey> surveys = survey(tensors);
  for (std::size_t index = 0; index < constants.size(); ++index) {
    const Value constant = constants[index];
    for (const Use& use : constant.uses()) {
      if (surveys[index].is_finite || tensors[index].size() <= kSmallConstant || !is_weight_input(use)) continue;
      report_.warnings.push_back(non_finite_weights(*use.layer));
    }
    if (const std::string_view reason = objection(constant, surveys[index], delicate); !reason.empty()) {
      kept_.insert(constant);
      report_.kept.push_back({name_of(constant), reason});
    }
  }
}

Tensor Fp16Plan::rounded(const Tensor& floats) {
  ++report_.compressed;
  // Small ones are converted now, so that equal ones are stored once.
  if (floats.size() <= kSmallConstant) return runtime::convert(floats.window(0, floats.shape()), f16);
  const Ints flat{static_cast<std::int64_t>(floats.size())};
  const auto [entry, is_new] = rounded_.try_emplace(floats.storage().get());
  if (is_new) entry->second = deferred_tensor(Cast{f16}, {floats.reshaped(flat)}, 0, {f16, Shape(flat)});
  return entry->second.reshaped(floats.shape());
}

void Fp16Plan::store_with_casts(Graph& graph) {
  Builder b(graph);
  for (Layer& layer : graph) {
    for (Graph* body : layer.op().bodies()) store_with_casts(*body);
    if (!layer.is<Constant>() || layer.output().element() != f32) continue;
    if (keeps(layer.output()) || !is_worth_a_cast(layer.output())) continue;
    b.insert_before(Graph::position_of(layer));
    b.set_name(layer.name());
    const Value halves = b.constant(rounded(*layer.output().constant()));
    if (!layer.name().empty()) halves.producer().set_name(layer.name() + "/fp16");
    Graph::replace_uses(layer.output(), b.cast(halves, f32));
  }
  graph.erase_dead_layers();
}

}  // namespace onnx2ir
