#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <unordered_map>
#include <vector>

#include "converter/rewriting/constant_folding.hpp"
#include "converter/rewriting/rewrite.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"
#include "tools/simplify/draft.hpp"

namespace onnx2ir::editing {

/// Whether a step does the same to any type of element. If that is unknown, it is imported as if it were f32.
bool ignores_element_type(const Step& step);

/// One step, or a step and one that feeds it, imported into an IR graph of their own. This is how the importer says
/// what a step computes, and how the converter's passes are brought to bear on ONNX nodes.
class Excerpt {
 public:
  enum class Constants : std::uint8_t {
    all_known,
    /// A fusion must not pull in a constant that was found too large to store.
    only_stored,
  };

  /// The steps come in their order and have no bodies. The outputs are those of the last.
  Excerpt(std::initializer_list<const Step*> steps, Constants constants);

  /// Whether the layers compute exactly what the steps do. If not, there is nothing more to ask.
  bool is_exact() const { return is_exact_; }
  /// Why the importer refused a step.
  const std::vector<Problem>& problems() const { return problems_; }

  /// Returns whether any of them did something.
  bool apply(std::span<const Rewrite> rewrites);

  /// For an output that the step does not omit.
  Value output(std::size_t index = 0) const;
  /// The term that a value is, if it comes from outside the excerpt; else null.
  Term* term_of(Value value) const;

 private:
  Value add_operand(Builder& b, Term& term, const Step& reader, Constants constants);

  ConstantFolding folding_{ConstantFolding::Policy::everything};
  Graph graph_;
  /// By the address of an Input layer, or of a constant's storage: passes erase and copy Constant layers.
  std::unordered_multimap<const void*, Term*> operands_;
  std::vector<const Layer*> outputs_;
  std::vector<Problem> problems_;
  bool is_exact_ = false;
};

}  // namespace onnx2ir::editing
