#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <algorithm>
#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/rewrite.hpp"

namespace onnx2ir {

struct Pass {
  /// Tidying runs to the end first, so that fusing and the folding of large constants see the graph's true form.
  enum class Stage : std::uint8_t { tidy, fuse };

  std::string_view name;
  std::string_view description;
  Stage stage;
  /// A pass is one or the other: a local rewrite, or a walk of its own that returns how often it acted.
  Rewrite rewrite = nullptr;
  std::size_t (*walk)(Graph&) = nullptr;
  /// Whether it may read large weights. No such pass decides whether a model converts.
  bool reads_weights = false;
};

std::span<const Pass> all_passes();
/// Throws unless it is the name of a pass, or "all".
void check_pass_name(const std::string& name);

/// Runs the passes that are switched on, and counts what each did.
class Optimizer {
 public:
  struct Count {
    std::string_view pass;
    std::size_t times;
  };

  /// `disabled` holds names of passes, or "all".
  explicit Optimizer(const std::vector<std::string>& disabled = {});

  /// For importing with, since small constants fold as layers are added.
  ConstantEvaluator& folding() { return folding_; }

  /// Whether the pass with this rewrite is switched on.
  bool runs(Rewrite rewrite) const { return std::ranges::count(passes_, rewrite, &Pass::rewrite) > 0; }
  /// Repeats the passes until none has anything left to do.
  void run(Graph& graph);

  /// The passes that did something.
  std::vector<Count> counts() const;

 private:
  bool run_round(Graph& graph, Pass::Stage stage);

  std::vector<const Pass*> passes_;
  std::vector<std::size_t> times_;
  ConstantFolding folding_;
};

}  // namespace onnx2ir
