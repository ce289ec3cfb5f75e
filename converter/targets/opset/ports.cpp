// Workarounds that concern the whole model.

#include <unordered_map>
#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

void copy_before(Graph& graph, Layer& output) {
  const Value value = output.input(0);
  Builder b(graph);
  b.insert_before(Graph::position_of(output));
  b.set_name(output.name());
  Graph::set_input(output, 0, b.emit(xml::Rearranged{Cast{value.element()}, {value.type()}}, {value}));
}

}  // namespace

void copy_shared_outputs(Graph& graph) {
  std::unordered_map<Value, std::string_view, Value::Hash> names;
  for (const Layer* input : graph.inputs()) names.emplace(input->output(), input->name());
  for (Layer* output : graph.outputs()) {
    const Value value = output->input(0);
    if (names.try_emplace(value, output->name()).first->second != output->name()) copy_before(graph, *output);
  }
}

void keep_activations_unquantized(Graph& graph) {
  bool has_levels = false;
  for_each_layer(graph, [&has_levels](const Layer& layer) {
    const auto* cast = xml::original(layer.op()).as<Cast>();
    const Tensor* levels = cast != nullptr && is_float(cast->to) ? layer.input(0).constant() : nullptr;
    has_levels = has_levels || (levels != nullptr && bit_width(levels->element()) <= 8);
  });
  if (has_levels) graph.runtime_options.emplace_back("DYNAMIC_QUANTIZATION_GROUP_SIZE", "0");
}

/// A layer with several outputs can lend its name to only one.
void separate_sibling_outputs(Graph& graph) {
  for (Layer* output : graph.outputs()) {
    if (output->input(0).producer().output_count() > 1) copy_before(graph, *output);
  }
}

}  // namespace onnx2ir::opset
