#include "converter/weights/fp16.hpp"

#include <algorithm>
#include <mutex>

#include "converter/passes/constant_folder.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/recurrent.hpp"
#include "ir/xml/v11/forms.hpp"
#include "runtime/support/convert.hpp"

namespace onnx2ir {
namespace {

using Function = Activation::Function;
using Operation = Eltwise::Operation;
using ValueSet = std::unordered_set<Value, Value::Hash>;

/// From here on FP16 is off by up to 1/64, which a sum that cancels leaves behind in full.
constexpr float kLargeOffset = 32;
/// A projection of coordinates onto frequencies is no larger than this. Larger weights are ordinary ones.
constexpr std::size_t kLargestFrequencyMatrix = 1U << 16U;

const Op& op_of(const Layer& layer) { return xml::original(layer.op()); }

bool is_one_of(const Layer& layer, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op_of(layer).name()) > 0;
}

bool is_periodic(const Layer& layer) {
  const auto* activation = op_of(layer).as<Activation>();
  if (activation != nullptr) return activation->function >= Function::sin && activation->function <= Function::tan;
  const auto* eltwise = op_of(layer).as<Eltwise>();
  return eltwise != nullptr && (eltwise->operation == Operation::mod || eltwise->operation == Operation::floor_mod);
}

/// Whether the least change in this input can make the result jump.
bool is_abrupt(const Layer& layer, std::size_t input) {
  const Op& op = op_of(layer);
  if (const auto* activation = op.as<Activation>()) {
    return activation->function >= Function::floor && activation->function <= Function::round;
  }
  if (const auto* eltwise = op.as<Eltwise>()) {
    return eltwise->is_comparison() || (eltwise->operation == Operation::pow && input == 1);
  }
  if (const auto* cast = op.as<Cast>()) return is_integer(cast->to);
  if (is_one_of(layer, {"FakeQuantize", "Quantize", "Dequantize", "Resample", "GridSample"})) return input > 0;
  return is_one_of(layer, {"Range"});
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
    bool passes_on = delicate && !is_one_of(layer, {"SoftMax", "ShapeOf", "Attention"});
    for (const Graph* body : layer.op().bodies()) passes_on = mark(*body, delicate) || passes_on;
    const bool averages = is_linear(layer) && !is_outer_product(layer);
    for (std::size_t index = 0; index < layer.inputs().size(); ++index) {
      const Value input = layer.input(index);
      const bool is_source = periodic_ ? is_periodic(layer) : is_abrupt(layer, index);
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
  return use.input == 2 && (op.as<ScaleShift>() != nullptr || (is_linear(*use.layer) && !is_weight_input(use)));
}

/// Whether each element scales a value by itself, so that none may lose its digits.
bool is_factor(const Use& use) {
  const Op& op = op_of(*use.layer);
  const auto* eltwise = op.as<Eltwise>();
  if (eltwise == nullptr) return op.as<ScaleShift>() != nullptr && use.input == 1;
  return eltwise->operation == Operation::mul || eltwise->operation == Operation::div;
}

bool is_f32_constant(const Layer& layer) {
  return layer.as<Constant>() != nullptr && layer.output().element() == ElementType::f32;
}

std::string name_of(Value constant) {
  if (!constant.name().empty() || constant.uses().empty()) return constant.name();
  const Use& use = constant.uses().front();
  const std::string& own = constant.producer().name();
  return own.empty() || own == use.layer->name() ? fmt::format("input {} of {}", use.input, use.layer->name()) : own;
}

/// The FP16 values of f32 weights, computed window by window.
class Halves final : public Storage {
 public:
  explicit Halves(const Tensor& floats) : Storage(floats.byte_size() / 2), floats_(floats) {}

  const std::byte* data() const override {
    std::call_once(computed_, [this] { whole_ = window(0, size()); });
    return whole_->data();
  }
  std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const override {
    const std::size_t first = offset / 2;
    const auto count = static_cast<std::int64_t>((offset + size + 1) / 2 - first);
    return runtime::convert(floats_.window(first, {count}), ElementType::f16).storage()->window(offset % 2, size);
  }
  std::size_t pending_steps() const override { return floats_.storage()->pending_steps() + 1; }
  std::size_t window_granularity() const override {
    return std::max<std::size_t>(floats_.storage()->window_granularity() / 2, 2);
  }

 private:
  Tensor floats_;
  mutable std::once_flag computed_;
  mutable std::shared_ptr<const Storage> whole_;
};

class Compressor {
 public:
  explicit Compressor(Graph& graph) : judge_(graph) {}

  Fp16Report run(Graph& graph) {
    choose(graph);
    for (const auto& [owner, layer] : chosen_) replace(*owner, *layer);
    Fp16Report report = judge_.report();
    report.compressed = chosen_.size();
    return report;
  }

 private:
  /// A single number saves nothing, and OpenVINO wants the settings of a layer as they are.
  static bool is_worth_it(Value constant) {
    const auto computes = [](const Use& use) {
      return is_linear(*use.layer) || !use.layer->op().bodies().empty() ||
             is_one_of(*use.layer, {"Eltwise", "Gather", "Concat", "Select", "Reshape", "Permute", "Output"});
    };
    const std::size_t size = constant.constant()->size();
    return size > kSmallConstant || (size > 1 && std::ranges::all_of(constant.uses(), computes));
  }

  void choose(Graph& graph) {
    for (Layer& layer : graph) {
      for (Graph* body : layer.op().bodies()) choose(*body);
      if (is_f32_constant(layer) && !judge_.must_stay_fp32(layer.output()) && is_worth_it(layer.output())) {
        chosen_.emplace_back(&graph, &layer);
      }
    }
  }

  void replace(Graph& graph, Layer& layer) {
    const Tensor& floats = layer.as<Constant>()->value;
    // Small ones are converted now, so that equal ones are stored once. Large ones that are shared stay shared.
    std::shared_ptr<const Storage> halves = std::make_shared<Halves>(floats);
    halves = floats.size() <= kSmallConstant ? halves->window(0, halves->size())
                                             : shared_.try_emplace(floats.storage().get(), halves).first->second;
    Builder b(graph);
    b.insert_before(Graph::position_of(layer));
    b.set_name(layer.name());
    const Value compressed = b.constant({ElementType::f16, floats.shape(), halves});
    if (!layer.name().empty()) compressed.producer().set_name(layer.name() + "/fp16");
    Graph::replace_uses(layer.output(), b.cast(compressed, ElementType::f32));
    graph.erase(layer);
  }

  Fp16Judge judge_;
  std::vector<std::pair<Graph*, Layer*>> chosen_;
  std::unordered_map<const Storage*, std::shared_ptr<const Storage>> shared_;
};

}  // namespace

bool is_linear(const Layer& layer) {
  return is_one_of(
      layer, {Convolution::kName, Deconvolution::kName, MatMul::kName, RecurrentCell::kName, RecurrentSequence::kName});
}

bool is_weight_input(const Use& use) {
  if (!is_linear(*use.layer)) return false;
  return use.input < 2 || is_one_of(*use.layer, {RecurrentCell::kName, RecurrentSequence::kName});
}

void Fp16Judge::study_graph() {
  has_studied_ = true;
  Tensors tensors;
  for_each_layer(graph_, [&](const Layer& layer) {
    if (!is_f32_constant(layer)) return;
    const Tensor& tensor = layer.as<Constant>()->value;
    if (surveys_.try_emplace(tensor.storage().get()).second) tensors.push_back(tensor);
  });
  const std::vector<Survey> results = survey(tensors);
  for (std::size_t index = 0; index < tensors.size(); ++index)
    surveys_[tensors[index].storage().get()] = results[index];
  for (const bool periodic : {true, false}) {
    ValueSet found;
    DelicateValues(periodic, found).mark(graph_, false);
    delicate_.merge(found);
  }
}

std::string_view Fp16Judge::objection(Value constant, const Survey& values) const {
  if (values.largest > highest_value(ElementType::f16)) return "would overflow";
  const bool is_small = constant.constant()->size() <= kSmallConstant;
  const bool each_counts = is_small && std::ranges::any_of(constant.uses(), is_factor);
  // Trained weights always have a few next to zero, which add nothing to their sums.
  if (values.tiny > (each_counts ? 0 : values.nonzero / 4)) return "would vanish";
  if (values.is_short && values.tiny == 0) return {};
  if (delicate_.contains(constant)) return "feeds an angle or a threshold";
  if (is_small && values.largest > kLargeOffset && std::ranges::any_of(constant.uses(), is_added)) {
    return "is a large offset";
  }
  return {};
}

bool Fp16Judge::must_stay_fp32(Value constant) {
  if (!has_studied_) study_graph();
  const auto [verdict, is_new] = verdicts_.try_emplace(constant, false);
  const Tensor& tensor = *constant.constant();
  if (!is_new || tensor.element() == ElementType::f16) return verdict->second;
  const auto known = surveys_.find(tensor.storage().get());
  const Survey values =
      known != surveys_.end() ? known->second : survey({runtime::convert(tensor, ElementType::f32)}).front();
  for (const Use& use : constant.uses()) {
    if (values.is_finite || tensor.size() <= kSmallConstant || !is_weight_input(use)) continue;
    report_.non_finite.emplace_back(use.layer->name(), op_of(*use.layer).name());
  }
  const std::string_view reason = objection(constant, values);
  if (reason.empty()) {
    ++report_.compressed;
  } else {
    report_.kept.push_back({name_of(constant), reason});
  }
  return verdict->second = !reason.empty();
}

Fp16Report compress_to_fp16(Graph& graph) { return Compressor(graph).run(graph); }

}  // namespace onnx2ir
