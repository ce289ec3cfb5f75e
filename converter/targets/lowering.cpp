#include "converter/targets/lowering.hpp"

#include <algorithm>
#include <map>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/targets/classic/encode.hpp"
#include "converter/targets/opset/gaps.hpp"
#include "converter/targets/opset/limits.hpp"
#include "converter/targets/rewrites.hpp"
#include "converter/targets/rules.hpp"

namespace onnx2ir {
namespace {

/// Applies one target's rules, and tries those of older targets to learn how far back the result is right.
class Legalizer {
 public:
  Legalizer(Graph& graph, const Target& target, const LoweringOptions& options)
      : graph_(graph),
        target_(target),
        strict_(options.strict),
        oldest_(&oldest_with_format_of(target)),
        // Classic layers keep their weights inside, so nothing that is constant may stay a layer there.
        folding_(target.is_classic() ? ConstantFolding::Policy::everything : ConstantFolding::Policy::small) {
    if (options.tensor_iterator && !target.is_classic()) add({sequence_as_tensor_iterator}, Phase::arrange, {});
    for (const Legalization& row : all_legalizations()) add(row.action, row.phase, row.releases);
    for (const Workaround& row : all_workarounds()) {
      if (std::ranges::count(options.disabled_workarounds, row.name) == 0) add(row.action, row.phase, row.releases);
    }
  }

  /// Applies the rules of the phases from `first` to `last`.
  void sweep(Phase first, Phase last) {
    std::vector<const Rule*> rules;
    std::vector<Rewrite> rewrites;
    std::vector<void (*)(Graph&)> walks;
    RewriteSet once;
    RewriteSet dry;
    for (const auto& [phase, rule] : rules_) {
      if (phase < first || phase > last) continue;
      if (rule.action.walk != nullptr) {
        walks.push_back(rule.action.walk);
        continue;
      }
      once.set(rewrites.size(), rule.action.once);
      dry.set(rewrites.size(), !rule.is_applied);
      rewrites.push_back(rule.action.rewrite);
      rules.push_back(&rule);
    }
    const std::vector<std::size_t> counts = rewrite_graph(graph_, folding_, rewrites, once, dry);
    for (std::size_t index = 0; index < rules.size(); ++index) {
      if (dry[index] && counts[index] > 0) rule_out(rules[index]->releases);
    }
    for (const auto walk : walks) walk(graph_);
  }

  /// Warns of the limits that the target has. One of older releases alone rules those out.
  void warn_of_limits(Diagnostics& diagnostics) {
    for (auto& [releases, warning] : opset::limits_met(graph_, oldest_->releases())) {
      if (releases.overlaps(target_.releases())) {
        diagnostics.warnings.push_back(std::move(warning));
      } else {
        rule_out(releases);
      }
    }
  }

  const Target& oldest() const { return *oldest_; }

 private:
  struct Rule {
    Action action;
    Releases releases;
    bool is_applied;
  };

  void add(Action action, Phase phase, Releases releases) {
    if (!releases.overlaps(oldest_->releases()) || action.strict.value_or(strict_) != strict_) return;
    rules_.emplace(phase, Rule{action, releases, action.free || releases.overlaps(target_.releases())});
  }

  void rule_out(Releases releases) { oldest_ = std::max(oldest_, &target_after(releases.last)); }

  Graph& graph_;
  const Target& target_;
  bool strict_;
  const Target* oldest_;
  ConstantFolding folding_;
  std::multimap<Phase, Rule> rules_;
};

}  // namespace

const Target& legalize(Graph& graph, const Target& target, const LoweringOptions& options, Diagnostics& diagnostics) {
  if (target.is_classic()) graph.erase_dead_layers();
  Legalizer legalizer(graph, target, options);

  const QuantizationSurvey found = survey_quantization(graph);
  if (found.first_saturating != nullptr && !target.is_classic()) {
    diagnostics.warnings.push_back(problem_at(
        *found.first_saturating,
        "the weights use all 8 bits, so OpenVINO's integer kernels can saturate on x86 processors without VNNI",
        "for those, quantise with reduce_range"));
  }
  for (const Phase phase : {Phase::integer_products, Phase::stored_levels, Phase::fake_quantize, Phase::rounding}) {
    const bool is_needed = phase == Phase::fake_quantize ? found.runs_in_integers : found.is_quantized;
    if (is_needed) legalizer.sweep(phase, phase);
  }

  if (!target.is_classic()) legalizer.warn_of_limits(diagnostics);
  legalizer.sweep(Phase::decompose, Phase::arrange);
  if (target.is_classic()) graph.erase_dead_layers();
  return legalizer.oldest();
}

const Target& encode(Graph& graph, const Target& target, Fp16Plan* fp16, Diagnostics& diagnostics) {
  if (target.is_classic()) {
    classic::encode(graph, fp16, diagnostics);
    return oldest_with_format_of(target);
  }
  if (fp16 != nullptr) fp16->store_with_casts(graph);
  return opset::check_gaps(graph, target, diagnostics);
}

}  // namespace onnx2ir
