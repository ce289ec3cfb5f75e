#include "converter/targets/classic/encode.hpp"

#include "converter/targets/classic/connect.hpp"
#include "converter/targets/classic/finish.hpp"
#include "converter/targets/classic/translation.hpp"
#include "support/text.hpp"

namespace onnx2ir::classic {
namespace {

void add_inputs(Translation& translation, const Graph& source, Diagnostics& diagnostics) {
  for (const Layer* input : source.inputs()) {
    const TensorType& type = input->output().type();
    const ElementType element = held_type(type.element);
    if (!type.is_static() || type.shape->element_count() == 0) {
      diagnostics.problems.push_back({.cause = fmt::format("input {} is {}, but IR v7 has positive, static sizes only",
                                                           quote(input->name()), type),
                                      .remedy = "set its shape with --input, or convert to IR v11"});
      continue;
    }
    if (!converts_exactly(type.element, element)) {
      diagnostics.warnings.push_back({.cause = fmt::format("input {} is {} in IR v7, which has no {}",
                                                           quote(input->name()), element, type.element)});
    }
    translation.add_input(*input, element);
  }
}

void add_outputs(Translation& translation, const Graph& source, Diagnostics& diagnostics) {
  for (const Layer* output : source.outputs()) {
    const Value value = output->input(0);
    if (!translation.has(value)) continue;
    try {
      const Value twin = translation.held(value);
      const bool is_stored = twin.constant() != nullptr;
      translation.choose_storage({value});
      translation.graph().add_output(output->name(), is_stored ? translation.add_const(*twin.constant()) : twin);
    } catch (const Error& error) {
      diagnostics.problems.push_back({.cause = fmt::format("output {}: {}", quote(output->name()), error.what()),
                                      .remedy = "convert to IR v11, which is the default"});
    }
  }
}

}  // namespace

void encode(Graph& graph, Fp16Plan* fp16, Diagnostics& diagnostics) {
  Graph target;
  target.name = graph.name;
  target.conversion = graph.conversion;
  target.other_info = graph.other_info;
  Translation translation(target, fp16, diagnostics);
  add_inputs(translation, graph, diagnostics);
  translation.add_layers(graph);
  add_outputs(translation, graph, diagnostics);
  if (!diagnostics.problems.empty()) return;

  if (target.outputs().empty()) throw Error("the model has no output");
  if (target.inputs().empty()) {
    diagnostics.warnings.push_back(
        {.cause =
             fmt::format("output {} is a constant and the model has no input, so the Inference Engine will not load it",
                         quote(target.outputs().front()->name()))});
  } else {
    connect_parts(translation);
  }
  finish_layers(translation);
  name_layers(translation, diagnostics);
  if (fp16 != nullptr) declare_half_precision(target);
  graph = std::move(target);
}

}  // namespace onnx2ir::classic
