#include "converter/targets/lowering.hpp"

#include <algorithm>

#include <map>
#include "converter/rewriting/constant_folding.hpp"
#include "converter/targets/classic/encode.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/rewrites.hpp"
#include "converter/targets/rules.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir {
namespace {

/// The rules that one conversion applies, by phase.
using Rules = std::multimap<Phase, Action>;

Rules rules_for(const Target& target, const LoweringOptions& options) {
  Rules rules;
  if (options.tensor_iterator && !target.is_classic())
    rules.emplace(Phase::arrange, Action{sequence_as_tensor_iterator});
  for (const Legalization& row : all_legalizations()) {
    if (row.releases.overlaps(target.releases)) rules.emplace(row.phase, row.action);
  }
  for (const Workaround& row : all_workarounds()) {
    const bool is_disabled = std::ranges::count(options.disabled_workarounds, row.name) > 0;
    if (row.releases.overlaps(target.releases) && !is_disabled) rules.emplace(row.phase, row.action);
  }
  return rules;
}

/// Applies the rules of the phases from `first` to `last`.
void sweep(Graph& graph, ConstantFolding& folding, const Rules& rules, Phase first, Phase last) {
  std::vector<Rewrite> rewrites;
  std::vector<void (*)(Graph&)> walks;
  RewriteSet once;
  for (const auto& [phase, action] : rules) {
    if (phase < first || phase > last) continue;
    once.set(rewrites.size(), action.once);
    if (action.rewrite != nullptr) rewrites.push_back(action.rewrite);
    if (action.walk != nullptr) walks.push_back(action.walk);
  }
  rewrite_graph(graph, folding, rewrites, once);
  for (const auto walk : walks) walk(graph);
}

bool has_unknown_rank(Value value) { return !value.type().shape && value.element() != ElementType::undefined; }

void check_writable(const Layer& layer) {
  if (layer.is<Constant, Output, Unconverted>()) return;
  if (std::ranges::any_of(layer.outputs(), has_unknown_rank) &&
      std::ranges::none_of(layer.inputs(), has_unknown_rank)) {
    throw Error("its rank is known only at run time, which OpenVINO cannot load", "fix the input shapes with --input");
  }
  if (!layer.is<Input>()) xml::opset_form(layer.op(), layer.inputs());
}

}  // namespace

void legalize(Graph& graph, const Target& target, const LoweringOptions& options, Diagnostics& diagnostics) {
  // Classic layers keep their weights inside, so nothing that is constant may stay a layer there.
  ConstantFolding folding(target.is_classic() ? ConstantFolding::Policy::everything : ConstantFolding::Policy::small);
  if (target.is_classic()) graph.erase_dead_layers();
  const Rules rules = rules_for(target, options);

  const QuantizationSurvey found = survey_quantization(graph);
  if (found.first_saturating != nullptr && !target.is_classic()) {
    diagnostics.warnings.push_back(problem_at(
        *found.first_saturating,
        "the weights use all 8 bits, so OpenVINO's integer kernels can saturate on x86 processors without VNNI",
        "for those, quantise with reduce_range"));
  }
  for (const Phase phase : {Phase::integer_products, Phase::stored_levels, Phase::fake_quantize, Phase::rounding}) {
    const bool is_needed = phase == Phase::fake_quantize ? found.runs_in_integers : found.is_quantized;
    if (is_needed) sweep(graph, folding, rules, phase, phase);
  }
  if (!target.is_classic()) opset::warn_of_runtime_limits(graph, diagnostics);
  sweep(graph, folding, rules, Phase::decompose, Phase::arrange);
  if (target.is_classic()) graph.erase_dead_layers();
}

void encode(Graph& graph, const Target& target, Fp16Plan* fp16, Diagnostics& diagnostics) {
  if (target.is_classic()) {
    classic::encode(graph, fp16, diagnostics);
    return;
  }
  if (fp16 != nullptr) fp16->store_with_casts(graph);
  for_each_layer(graph, [&diagnostics](const Layer& layer) {
    try {
      check_writable(layer);
    } catch (const Error& error) {
      diagnostics.problems.push_back(problem_at(layer, error.what(), error.remedy()));
    }
  });
}

}  // namespace onnx2ir
