#include "converter/edit/preprocess.hpp"

#include <algorithm>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/patterns.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/convolution.hpp"
#include "ir/layers/reshaping.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using Port = PortEdits::Port;

constexpr std::int64_t kColours = 3;

/// What happens to the channels of one input. Values go by the model's own order of channels.
struct ChannelSteps {
  std::size_t axis = 0;
  bool reverse = false;
  std::vector<double> mean;
  std::vector<double> scale;
};

/// Without a layout, channels come straight after the batch or else last, and only one of the two may fit.
std::optional<std::size_t> channel_axis(const Shape& shape, const Port& port, std::int64_t channels) {
  if (port.source_layout) {
    const std::optional<std::size_t> axis = port.source_layout->axis("C", shape.size());
    return axis && shape[*axis].may_equal(channels) ? axis : std::nullopt;
  }
  if (shape.size() < 2) return std::nullopt;
  const std::size_t early = shape.size() == 3 ? 0 : 1;
  const std::size_t last = shape.size() - 1;
  if (shape[early] == channels && (early == last || shape[last] != channels)) return early;
  return shape[last] == channels && shape[early] != channels ? std::optional(last) : std::nullopt;
}

ChannelSteps plan_channels(Value input, const Port& port, const PortEdits& edits) {
  ChannelSteps steps{.mean = port.mean, .scale = port.scale};
  if (edits.scale && !port.is_cut && is_float(input.element())) steps.scale = {*edits.scale};
  if (!is_float(input.element()) && !(steps.mean.empty() && steps.scale.empty())) {
    fail("a mean or scale cannot be applied to {}", input.element());
  }
  if (edits.reverse_channels && !port.is_cut && input.type().shape && (port.source_layout || input.rank() >= 3)) {
    const std::optional<std::size_t> axis = channel_axis(input.shape(), port, kColours);
    steps.reverse = axis.has_value();
    steps.axis = axis.value_or(0);
  }
  for (const std::vector<double>& values : {steps.mean, steps.scale}) {
    if (values.size() <= 1) continue;
    const std::optional<std::size_t> axis = channel_axis(input.shape(), port, std::ssize(values));
    if (!axis || (steps.reverse && axis != steps.axis)) {
      throw Error(fmt::format("it is not clear which axis of {} the {} values are for", input.type(), values.size()),
                  "give one value per channel, and mark the channels with C in --layout");
    }
    steps.axis = *axis;
  }
  const auto drop_if_all = [](std::vector<double>& values, double neutral) {
    if (std::ranges::count(values, neutral) == std::ssize(values)) values.clear();
  };
  drop_if_all(steps.mean, 0);
  drop_if_all(steps.scale, 1);
  return steps;
}

/// Builds on a value, and then hands the value's earlier readers, and its name, over to the result.
class Insertion {
 public:
  Insertion(Graph& graph, ConstantEvaluator& folding, Value value)
      : builder(graph, &folding), value_(value), readers_(value.uses().begin(), value.uses().end()) {
    auto position = std::next(Graph::position_of(value.producer()));
    while (position != graph.end() && position->as<Input>() != nullptr) ++position;
    builder.insert_before(position);
  }

  void finish(Value result) const {
    if (result == value_) return;
    for (const Use& use : readers_) Graph::set_input(*use.layer, use.input, result);
    if (value_.made_by<Input>() == nullptr) result.add_names_of(value_);
    value_.set_name({});
  }

  Builder builder;

 private:
  Value value_;
  std::vector<Use> readers_;
};

Value list_of(Builder& b, ElementType element, const std::vector<double>& values) {
  return b.constant(Tensor::from_doubles(element, {std::ssize(values)}, values));
}

Value reverse_channels(Builder& b, Value x, std::size_t axis) {
  return b.gather(x, b.list({2, 1, 0}), static_cast<std::int64_t>(axis));
}

bool can_absorb(const Use& use) {
  const auto* convolution = use.layer->as<Convolution>();
  if (convolution == nullptr || convolution->groups != 1 || use.input != 0) return false;
  const Tensor* weights = use.layer->input(1).constant();
  return weights != nullptr && weights->element() == ElementType::f32;
}

/// Moves the reversal and the division into the weights. The subtraction is left for the passes, which know when
/// padding is in its way.
void fold_into_convolutions(Graph& graph, Value x, ChannelSteps& steps) {
  ConstantFolding folding(ConstantFolding::Policy::everything);
  Builder b(graph, &folding);
  for (const Use& use : x.uses()) {
    b.insert_before(Graph::position_of(*use.layer));
    Value weights = use.layer->input(1);
    if (!steps.scale.empty()) {
      weights = b.div(weights, b.along_axis(list_of(b, x.element(), steps.scale), 1, weights.rank()));
    }
    Graph::set_input(*use.layer, 1, steps.reverse ? reverse_channels(b, weights, 1) : weights);
  }
  if (steps.reverse) std::ranges::reverse(steps.mean);
  steps.reverse = false;
  steps.scale.clear();
}

void apply_channel_steps(Graph& graph, ConstantEvaluator& folding, Value x, ChannelSteps steps, Preprocessing style) {
  const std::string name = x.producer().name() + "/preprocessing";
  const bool is_uniform = !steps.reverse && steps.mean.size() <= 1 && steps.scale.size() <= 1;
  if (is_uniform && steps.mean.empty() && steps.scale.empty()) return;
  if (style == Preprocessing::folded) {
    // A model that takes NHWC begins with a Permute, and the convolution comes after it.
    while (const Layer* next = only_reader<Permute>(x)) {
      const Ints& order = next->as<Permute>()->order;
      steps.axis = std::ranges::find(order, static_cast<std::int64_t>(steps.axis)) - order.begin();
      x = next->output();
    }
    if ((is_uniform || steps.axis == 1) && std::ranges::all_of(x.uses(), can_absorb)) {
      fold_into_convolutions(graph, x, steps);
      x.set_name({});
    }
  }
  Insertion insertion(graph, folding, x);
  Builder& b = insertion.builder;
  b.set_name(name);
  const auto operand = [&](const std::vector<double>& values) {
    if (values.size() == 1) return b.scalar(x.element(), values.front());
    Ints shape(x.rank(), 1);
    shape[steps.axis] = std::ssize(values);
    return b.constant(Tensor::from_doubles(x.element(), shape, values));
  };
  Value result = steps.reverse ? reverse_channels(b, x, steps.axis) : x;
  if (!steps.mean.empty()) result = b.sub(result, operand(steps.mean));
  if (!steps.scale.empty()) result = b.div(result, operand(steps.scale));
  insertion.finish(result);
}

template <class List>
List permuted(const List& list, const Ints& order) {
  List result;
  for (const std::size_t axis : order) result.push_back(list[axis]);
  return result;
}

/// The layout that the IR's own input or output has.
std::string outer_layout(const Port& port, Value value) {
  const std::optional<Layout>& layout = port.target_layout ? port.target_layout : port.source_layout;
  if (layout) layout->check(value.rank());
  return layout ? layout->text() : "";
}

/// Gives the Input layer the type and layout that the user will feed, and converts from them.
void change_input(Graph& graph, ConstantEvaluator& folding, Layer& layer, const Port& port) {
  const Value input = layer.output();
  const ElementType inner = input.element();
  Input described = *layer.as<Input>();
  if (!port.bounds.empty()) described.bounds = port.bounds;
  if (port.source_layout || port.target_layout) described.layout = outer_layout(port, input);
  TensorType outer{port.element.value_or(inner), input.type().shape};
  Ints back;
  if (port.source_layout && port.target_layout) {
    const Ints order = port.source_layout->order_to(*port.target_layout, input.rank());
    outer.shape = permuted(input.shape(), order);
    if (!described.bounds.empty()) described.bounds = permuted(described.bounds, order);
    back = index_range(0, order.size());
    std::ranges::sort(back, {}, [&order](std::size_t axis) { return order[axis]; });
  }
  Graph::set_op(layer, std::move(described));
  if (outer.element == inner && std::ranges::is_sorted(back)) return;
  Insertion insertion(graph, folding, input);
  Builder& b = insertion.builder;
  b.set_name(layer.name() + "/preprocessing");
  input.refine({outer});
  const Value cast = b.cast(input, inner);
  insertion.finish(std::ranges::is_sorted(back) ? cast : b.permute(cast, back));
}

void change_output(Graph& graph, Layer& layer, const Port& port) {
  const Value value = layer.input(0);
  if (port.source_layout || port.target_layout)
    Graph::set_op(layer, Output{outer_layout(port, value), layer.as<Output>()->aliases});
  if (!port.source_layout || !port.target_layout) return;
  Builder b(graph);
  b.insert_before(Graph::position_of(layer));
  b.set_name(layer.name() + "/postprocessing");
  Graph::set_input(layer, 0, b.permute(value, port.source_layout->order_to(*port.target_layout, value.rank())));
  if (value.name() == layer.name()) value.set_name({});
}

/// Calls `change` with each layer's edits, unless its type is unknown, which has been reported already.
template <class Change>
void for_each_port(const std::vector<Layer*>& layers, const std::map<std::string, Port>& ports,
                   Diagnostics& diagnostics, const Change& change) {
  for (Layer* layer : layers) {
    const bool is_input = layer->as<Input>() != nullptr;
    const auto found = ports.find(layer->name());
    const Port port = found != ports.end() ? found->second : Port();
    if ((is_input ? layer->output() : layer->input(0)).element() == ElementType::undefined) continue;
    const std::string place = (is_input ? "input " : "output ") + quote(layer->name());
    if (port.target_layout && !port.source_layout) {
      diagnostics.warnings.push_back({.cause = place + " is only labelled with its target layout, not transposed",
                                      .remedy = "to transpose it, give --source_layout too"});
    }
    try {
      change(*layer, port);
    } catch (const Error& error) {
      throw error.within(place);
    }
  }
}

}  // namespace

bool preprocess(const PortEdits& edits, Preprocessing style, Graph& graph, Diagnostics& diagnostics) {
  const std::size_t size_before = graph.size();
  ConstantFolding folding(ConstantFolding::Policy::small);
  bool has_reversed = false;
  bool has_scaled = false;
  for_each_port(graph.inputs(), edits.inputs, diagnostics, [&](Layer& layer, const Port& port) {
    const ChannelSteps steps = plan_channels(layer.output(), port, edits);
    has_reversed = has_reversed || steps.reverse;
    has_scaled = has_scaled || (!port.is_cut && is_float(layer.output().element()));
    apply_channel_steps(graph, folding, layer.output(), steps, style);
    change_input(graph, folding, layer, port);
  });
  if (edits.reverse_channels && !has_reversed) {
    throw Error("--reverse_input_channels: none of the model's own inputs clearly has 3 channels",
                "mark the channels with C in --layout");
  }
  if (edits.scale && !has_scaled) {
    throw Error("--scale: none of the model's own inputs holds floats", "name the input with --scale_values");
  }
  for_each_port(graph.outputs(), edits.outputs, diagnostics,
                [&graph](Layer& layer, const Port& port) { change_output(graph, layer, port); });
  return graph.size() != size_before;
}

}  // namespace onnx2ir
