#include "converter/passes/optimize.hpp"

#include <algorithm>
#include <array>

#include "converter/passes/passes.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using enum Pass::Stage;

constexpr bool kReadsWeights = true;
constexpr std::string_view kFoldConstants = "fold-constants";

/// One round does nearly everything, since a rewrite's results are looked at again at once. Later rounds only pick up
/// what became possible when a value lost its second reader.
constexpr int kMostRounds = 8;

std::size_t remove_dead_layers(Graph& graph) { return graph.erase_dead_layers(); }

// On each layer the rewrites are tried in this order.
constexpr std::array kPasses{
    Pass{"remove-dead", "Removes layers that no output needs", tidy, nullptr, remove_dead_layers},
    Pass{"remove-duplicates", "Computes equal results once", tidy, nullptr, passes::remove_duplicates},
    Pass{"remove-no-ops", "Removes layers that change nothing", tidy, passes::remove_no_op},
    Pass{kFoldConstants, "Computes layers on constants, unless that enlarges the file", fuse, passes::fold_constants},
    Pass{"inline-branches", "Replaces an If on a constant by the branch that it takes", tidy, passes::inline_branch},
    Pass{"skip-idle-loops", "Removes a Loop that never takes a step", tidy, passes::skip_idle_loop},
    Pass{"fold-loops", "Computes a short Loop on small constants", tidy, passes::fold_loop},
    Pass{"trim-bodies", "Moves constants into If and Loop bodies, and drops unused ports", tidy, passes::trim_bodies},
    Pass{"fold-shapes", "Replaces computed shapes by constants with 0 and -1", tidy, passes::fold_shape},
    Pass{"merge-reshapes", "Turns a chain of reshapes into one", tidy, passes::merge_reshapes},
    Pass{"merge-permutes", "Turns a chain of Permutes into one", tidy, passes::merge_permutes},
    Pass{"merge-casts", "Skips a Cast that loses nothing before another", tidy, passes::merge_casts},
    Pass{"fuse-transpose", "Moves a transposition into its MatMul", tidy, passes::fuse_transpose},
    Pass{"fuse-activation", "Finds GELU, Swish and HardSwish in arithmetic", tidy, passes::fuse_activation},
    Pass{"fuse-layer-norm", "Finds LayerNorm in means and arithmetic", tidy, passes::fuse_layer_norm},
    Pass{"fuse-attention", "Finds attention in two MatMuls around a SoftMax", fuse, passes::fuse_attention},
    Pass{"share-tied-weights", "Drops a transposed copy of an embedding table", fuse, nullptr,
         passes::share_tied_weights, kReadsWeights},
    Pass{"fuse-bias", "Moves a constant Add into the layer before it", fuse, passes::fuse_bias},
    Pass{"fuse-scale-shift", "Moves a ScaleShift or Mul into the weights before it", fuse, passes::fuse_scale_after},
    Pass{"merge-scale-shifts", "Turns per-channel arithmetic into one ScaleShift", fuse, passes::merge_scale_shifts},
    Pass{"fuse-input-scale", "Moves a ScaleShift or Mul into the weights after it", fuse, passes::fuse_scale_before,
         nullptr, kReadsWeights},
    Pass{"fuse-pad", "Moves a Pad with zeros into its Convolution", fuse, passes::fuse_pad},
};

std::vector<const Pass*> enabled_passes(const std::vector<std::string>& disabled) {
  std::vector<const Pass*> passes;
  passes.reserve(kPasses.size());
  for (const Pass& pass : kPasses) passes.push_back(&pass);
  for (const std::string& name : disabled) {
    std::erase_if(passes, [&name](const Pass* pass) { return name == "all" || pass->name == name; });
  }
  return passes;
}

ConstantFolding::Policy folding_policy(const std::vector<const Pass*>& passes) {
  const bool folds = std::ranges::count(passes, kFoldConstants, &Pass::name) > 0;
  return folds ? ConstantFolding::Policy::small : ConstantFolding::Policy::annotate;
}

}  // namespace

std::span<const Pass> all_passes() { return kPasses; }

void check_pass_name(const std::string& name) {
  require(name == "all" || std::ranges::count(kPasses, name, &Pass::name) > 0, "there is no pass {}", quote(name));
}

Optimizer::Optimizer(const std::vector<std::string>& disabled)
    : passes_(enabled_passes(disabled)), times_(passes_.size()), folding_(folding_policy(passes_)) {}

void Optimizer::run(Graph& graph) {
  for (const Pass::Stage stage : {tidy, fuse}) {
    for (int round = 0; round < kMostRounds && run_round(graph, stage); ++round) {
    }
  }
}

/// Returns whether a rewrite fired.
bool Optimizer::run_round(Graph& graph, Pass::Stage stage) {
  std::vector<Rewrite> rewrites;
  std::vector<std::size_t*> tallies;
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const Pass& pass = *passes_[index];
    if (pass.stage > stage) continue;
    if (pass.walk != nullptr) {
      times_[index] += pass.walk(graph);
    } else {
      rewrites.push_back(pass.rewrite);
      tallies.push_back(&times_[index]);
    }
  }
  const std::vector<std::size_t> fired = rewrite_graph(graph, folding_, rewrites);
  for (std::size_t index = 0; index < fired.size(); ++index) *tallies[index] += fired[index];
  return std::ranges::any_of(fired, [](std::size_t times) { return times > 0; });
}

std::vector<Optimizer::Count> Optimizer::counts() const {
  std::vector<Count> counts;
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const std::string_view name = passes_[index]->name;
    const std::size_t times = times_[index] + (name == kFoldConstants ? folding_.replaced_count() : 0);
    if (times > 0) counts.push_back({name, times});
  }
  return counts;
}

}  // namespace onnx2ir
