#include "tools/simplify/editor.hpp"

#include <algorithm>
#include <array>

#include "converter/passes/passes.hpp"
#include "mapping/import.hpp"
#include "mapping/table.hpp"
#include "tools/simplify/analysis.hpp"
#include "tools/simplify/duplicates.hpp"
#include "tools/simplify/rules.hpp"

namespace onnx2ir::editing {
namespace {

/// Real models settle in three or four. A later walk picks up what became possible when a value lost a reader.
constexpr int kMostWalks = 50;

constexpr auto kRules = std::to_array<std::pair<Edit, Rule>>({
    {Edit::fusion, apply_passes},
    {Edit::gemm, merge_into_gemm},
    {Edit::merging, skip_reshape},
    {Edit::merging, merge_concats},
    {Edit::merging, merge_slices},
    {Edit::merging, merge_unsqueezes},
});
constexpr std::array<Rewrite, 1> kNoOpRewrites{passes::remove_no_op};

bool is_read(const Term* term) { return term != nullptr && term->readers > 0; }

bool is_small(const Term& constant) { return constant.constant()->size() <= kSmallConstant; }

/// What one fold may add to the file: little next to the weights, but enough for a transformer's masks and positions.
std::size_t growth_budget(Draft& draft) {
  std::size_t weights = 0;
  for (const Term& term : draft.terms())
    weights += term.is_stored && term.readers > 0 ? term.constant()->byte_size() : 0;
  return std::clamp<std::size_t>(weights / 64, kSmallConstant * sizeof(float), std::size_t{1} << 20U);
}

/// The bytes of the initializers that go if the step does.
std::size_t bytes_freed_with(const Step& step) {
  std::unordered_map<const Term*, std::size_t> reads;
  std::size_t freed = 0;
  for (const Term* input : step.inputs) {
    if (input != nullptr && input->is_stored && ++reads[input] == input->readers)
      freed += input->constant()->byte_size();
  }
  return freed;
}

/// One pass over all steps, in their order.
class Walk {
 public:
  Walk(Draft& draft, Analysis& analysis, ConstantPool& pool, const Settings& settings, Diagnostics& diagnostics)
      : draft_(draft),
        settings_(settings),
        analysis_(analysis),
        diagnostics_(diagnostics),
        pool_(pool),
        results_(draft),
        budget_(std::min(growth_budget(draft), settings.most_growth)) {}

  void edit_body(Body& body) {
    std::vector<Step*> kept;
    edit_steps(std::exchange(body.steps, {}), body, kept);
    body.steps = std::move(kept);
    for (Term* output : body.outputs) share_if_small(current(output));
  }

  /// Comes last, since weights that are shared can no longer be fused.
  void share_large_constants() {
    for (Term& term : draft_.terms()) {
      if (term.is_stored && term.readers > 0) pool_.offer(term);
    }
  }

 private:
  void edit_steps(const std::vector<Step*>& steps, Body& home, std::vector<Step*>& kept) {
    for (Step* step : steps) {
      if (step->is_dead) continue;
      step->home = &home;
      for (Term* output : step->outputs) {
        if (output != nullptr) output->home = &home;
      }
      update_inputs(*step);
      if (step->bodies.empty()) {
        while (edit_step(*step) && !step->is_dead) {
        }
      } else {
        edit_control_flow(*step, kept);
      }
      if (!step->is_dead) kept.push_back(step);
    }
  }

  void edit_control_flow(Step& step, std::vector<Step*>& kept) {
    analysis_.enter(step);
    Body* const branch = settings_.allows(Edit::branches) ? taken_branch(step) : nullptr;
    if (branch == nullptr) {
      if (settings_.allows(Edit::branches)) drop_unread_branch_outputs(draft_, step);
      for (Body* body : step.bodies) edit_body(*body);
      Analysis::leave(step);
      return;
    }
    branch->is_dissolved = true;
    edit_steps(std::exchange(branch->steps, {}), *step.home, kept);
    for (std::size_t index = 0; index < step.outputs.size(); ++index) {
      if (is_read(step.outputs[index])) draft_.replace(*step.outputs[index], *current(branch->outputs[index]));
    }
    for (Term* output : branch->outputs) release(*output);
  }

  void share_if_small(Term* term) {
    if (term != nullptr && term->is_stored && is_small(*term) && settings_.allows(Edit::sharing)) pool_.offer(*term);
  }

  /// Returns whether it changed anything.
  bool edit_step(Step& step) {
    for (Term* input : step.inputs) share_if_small(current(input));
    update_inputs(step);
    std::optional<Excerpt> excerpt;
    analysis_.learn(step, excerpt);
    if (!mapping::has_known_opset(step.node)) return false;
    const bool shares = settings_.allows(Edit::sharing);
    return (settings_.allows(Edit::dropout) && remove_dropout(step, excerpt)) ||
           (settings_.allows(Edit::no_ops) && remove_no_op(step, excerpt)) || fold(step) ||
           (shares && results_.reuse_sizes(step)) || apply_rules(step) || (shares && results_.reuse_twin(step));
  }

  bool apply_rules(Step& step) {
    const auto is_normalized = [](const Term* term) {
      return term != nullptr && term->producer != nullptr && term->producer->is({"BatchNormalization"});
    };
    const bool touches_batch_norm = is_normalized(step.output()) || std::ranges::any_of(step.inputs, is_normalized);
    if (touches_batch_norm && !settings_.allows(Edit::batch_norm)) return false;
    return std::ranges::any_of(
        kRules, [&](const auto& row) { return settings_.allows(row.first) && row.second(draft_, step); });
  }

  /// One whose mode is an input of the model stays: it is there to be switched.
  bool remove_dropout(Step& step, const std::optional<Excerpt>& excerpt) {
    const Term* mode = step.input(2);
    if (!step.is({"Dropout"}) || step.input(0) == nullptr || (mode != nullptr && mode->constant() == nullptr))
      return false;
    if (mode != nullptr && mode->constant()->size() == 1 && mode->constant()->int_at(0) != 0) {
      const Tensor* ratio = step.input(1) != nullptr ? step.input(1)->constant() : nullptr;
      if (ratio == nullptr || ratio->size() != 1 || ratio->double_at(0) != 0) {
        diagnostics_.warnings.push_back(
            mapping::problem_with(step.described(), "Dropout is left in training mode; it is removed, as for inference",
                                  "call model.eval() before exporting"));
      }
      draft_.rewrite(step, step.node, {step.input(0)});
      return true;
    }
    if (is_read(step.output(0))) {
      draft_.replace(*step.output(0), *step.input(0));
      return true;
    }
    // Before opset 12 the mask of a Dropout that is off has no defined value.
    const Tensor* mask =
        excerpt && is_read(step.output(1)) && step.node.opset >= 12 ? excerpt->output(1).constant() : nullptr;
    if (mask == nullptr || mask->byte_size() > budget_) return false;
    draft_.store(*step.output(1), *mask);
    return true;
  }

  bool remove_no_op(Step& step, std::optional<Excerpt>& excerpt) {
    if (step.outputs.size() != 1 || is_untouchable(step)) return false;
    Term* same = step.is({"Identity"}) ? step.input(0) : nullptr;
    if (same == nullptr && excerpt) {
      excerpt->apply(kNoOpRewrites);
      same = excerpt->term_of(excerpt->output());
    }
    if (same != nullptr) draft_.replace(*step.output(), *same);
    return same != nullptr;
  }

  bool fold(Step& step) {
    if (!settings_.allows(Edit::folding) && !step.is({"Constant"})) return false;
    std::size_t needed = 0;
    for (const Term* output : step.outputs) {
      if (!is_read(output)) continue;
      if (output->constant() == nullptr) return false;
      needed += output->constant()->byte_size();
    }
    if (!step.is({"Constant"}) && needed > budget_ + bytes_freed_with(step)) {
      forget_if_huge(step);
      return false;
    }
    for (Term* output : Terms(step.outputs)) {
      if (is_read(output)) draft_.store(*output, *output->constant());
    }
    return true;
  }

  /// A constant that is not stored may still lead to a small one, but must not take long to compute.
  static void forget_if_huge(const Step& step) {
    constexpr std::size_t kLargestIntermediate = 16U << 20U;
    for (Term* output : step.outputs) {
      if (is_read(output) && output->constant()->byte_size() > kLargestIntermediate) output->facts.constant.reset();
    }
  }

  Draft& draft_;
  const Settings& settings_;
  Analysis& analysis_;
  Diagnostics& diagnostics_;
  ConstantPool& pool_;
  Results results_;
  std::size_t budget_;
};

}  // namespace

void edit(Draft& draft, const frontend::Definitions& functions, const Settings& settings, Diagnostics& diagnostics) {
  Analysis analysis(functions);
  ConstantPool pool(draft);
  draft.count_readers();
  for (int count = 0; count < kMostWalks; ++count) {
    const std::size_t edits_before = draft.edit_count();
    Walk walk(draft, analysis, pool, settings, diagnostics);
    walk.edit_body(draft.main());
    if (draft.edit_count() == edits_before && settings.allows(Edit::sharing)) walk.share_large_constants();
    if (draft.edit_count() == edits_before) break;
    draft.count_readers();
  }
  // A fault in a branch or a loop matters only if that runs.
  for (const Step* step : draft.main().steps) {
    for (Problem& problem : analysis.faults_of(*step)) diagnostics.problems.push_back(std::move(problem));
  }
}

}  // namespace onnx2ir::editing
