// Lowering to IR v7 takes three steps. Rewrites leave only layers that have a classic form; a Translation builds a new
// graph of classic layers from them; and finishing gives its outputs and layers their names.

#include "converter/lower/lower.hpp"

#include <array>

#include "converter/lower/attention.hpp"
#include "converter/lower/classic/finish.hpp"
#include "converter/lower/classic/rewrites.hpp"
#include "converter/lower/classic/translation.hpp"
#include "converter/lower/quantization.hpp"
#include "converter/lower/tensor_iterator.hpp"
#include "converter/passes/rewrite.hpp"
#include "ir/text.hpp"

namespace onnx2ir {
namespace {

Values static_sequence_as_tensor_iterator(Builder& b, const Layer& layer) {
  return classic::has_static_types(layer) ? sequence_as_tensor_iterator(b, layer) : Values();
}

// clang-format off
constexpr auto kRewrites = std::to_array<Rewrite>({
    classic::fold_whatever_is_constant,
    classic::invert_constant_operand,
    spell_out_attention,
    classic::expand_activation,
    classic::expand_variable_scale_shift,
    classic::resample_by_axis,
    classic::index_along_one_axis,
    classic::cumulative_sum_by_doubling,
    classic::counted_loop_as_tensor_iterator,
    static_sequence_as_tensor_iterator,
});
// clang-format on

void add_inputs(classic::Translation& translation, const Graph& source, Diagnostics& diagnostics) {
  for (const Layer* input : source.inputs()) {
    const TensorType& type = input->output().type();
    const ElementType element = classic::held_type(type.element);
    if (!type.is_static() || type.shape->element_count() == 0) {
      diagnostics.problems.push_back(
          {{},
           {},
           fmt::format("input {} is {}, but IR v7 has positive, static sizes only", quote(input->name()), type),
           "set its shape with --input, or convert to IR v11"});
      continue;
    }
    if (type.element == ElementType::f64) {
      diagnostics.problems.push_back({{},
                                      {},
                                      fmt::format("input {} is f64, which IR v7 cannot hold", quote(input->name())),
                                      "export the model in float32, or convert to IR v11"});
    } else if (!converts_exactly(type.element, element)) {
      diagnostics.warnings.push_back(
          {{},
           {},
           fmt::format("input {} is {} in IR v7, which has no {}", quote(input->name()), element, type.element)});
    }
    translation.add_input(*input, element);
  }
}

void add_outputs(classic::Translation& translation, const Graph& source, const ClassicOptions& options,
                 Diagnostics& diagnostics) {
  for (const Layer* output : source.outputs()) {
    const Value value = output->input(0);
    if (!translation.has(value)) continue;
    try {
      const Value twin = translation.held(value);
      const bool is_stored = twin.constant() != nullptr;
      translation.set_storage(options.fp16 && is_stored && !(options.must_stay_fp32 && options.must_stay_fp32(value))
                                  ? ElementType::f16
                                  : ElementType::f32);
      translation.graph().add_output(output->name(), is_stored ? translation.add_const(*twin.constant()) : twin);
    } catch (const Error& error) {
      diagnostics.problems.push_back({{},
                                      {},
                                      fmt::format("output {}: {}", quote(output->name()), error.what()),
                                      "convert to IR v11, which is the default"});
    }
  }
}

}  // namespace

void lower_to_classic(Graph& graph, Diagnostics& diagnostics, const ClassicOptions& options) {
  ConstantFolder folder(ConstantFolder::Policy::everything);
  graph.erase_dead_layers();
  spell_out_quantization(graph, folder);
  rewrite_graph(graph, folder, kRewrites);
  graph.erase_dead_layers();

  Graph target;
  target.name = graph.name;
  classic::Translation translation(target, options, diagnostics);
  add_inputs(translation, graph, diagnostics);
  translation.add_layers(graph);
  add_outputs(translation, graph, options, diagnostics);
  if (!diagnostics.problems.empty()) return;

  classic::finish_layers(translation);
  classic::name_layers(translation, diagnostics);
  if (options.fp16) classic::declare_half_precision(target);
  graph = std::move(target);
}

}  // namespace onnx2ir
