// Workarounds that concern the whole model.

#include <unordered_map>
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

/// OpenVINO keeps max(x, x), where it drops a Convert to the same type.
Value lasting_copy(Builder& b, Value x) {
  return x.element() == ElementType::boolean ? b.logical_or(x, x) : b.max(x, x);
}

void copy_before(Graph& graph, Layer& output, bool must_last) {
  const Value x = output.input(0);
  Builder b(graph);
  b.insert_before(Graph::position_of(output));
  b.set_name(output.name());
  b.keep_precision(must_last);
  Graph::set_input(output, 0,
                   must_last ? lasting_copy(b, x) : b.emit(xml::Rearranged{Cast{x.element()}, {x.type()}}, {x}));
}

}  // namespace

void copy_shared_outputs(Graph& graph) {
  std::unordered_map<Value, std::string_view, Value::Hash> names;
  for (const Layer* input : graph.inputs()) names.emplace(input->output(), input->name());
  for (Layer* output : graph.outputs()) {
    const Value value = output->input(0);
    if (names.try_emplace(value, output->name()).first->second != output->name()) copy_before(graph, *output, false);
  }
}

/// The plugin lets the two share their memory, and loses track of it when the size changes.
void copy_dynamic_inputs(Graph& graph) {
  for (Layer* output : graph.outputs()) {
    const Value value = output->input(0);
    if (value.producer().is<Input>() && !value.type().is_static()) copy_before(graph, *output, true);
  }
}

void keep_activations_unquantized(Graph& graph) {
  if (graph.may_round_activations) return;
  bool has_levels = false;
  for_each_layer(graph, [&has_levels](const Layer& layer) {
    const auto* cast = xml::original(layer.op()).as<Cast>();
    const Tensor* levels = cast != nullptr && is_float(cast->to) ? layer.input(0).constant() : nullptr;
    has_levels = has_levels || (levels != nullptr && bit_width(levels->element()) <= 8);
  });
  if (has_levels) graph.runtime_options.emplace_back("DYNAMIC_QUANTIZATION_GROUP_SIZE", "0");
}

/// IR v10 knows an output by its layer's name. A layer with several outputs can lend that to only one, and OpenVINO
/// replaces or drops casts, reshapes and layers on integers without handing it on.
void give_outputs_lasting_layers(Graph& graph) {
  for (Layer* output : graph.outputs()) {
    const Value value = output->input(0);
    Value source = value;
    while (source.producer().traits().only_reshapes) source = source.producer().input(0);
    const Layer& producer = source.producer();
    const bool lasts = producer.output_count() == 1 && !xml::original(producer.op()).is<Cast>();
    if (value.constant() != nullptr || value.producer().is<Input>() || (lasts && is_float(value.element()))) continue;
    copy_before(graph, *output, true);
  }
}

}  // namespace onnx2ir::opset
