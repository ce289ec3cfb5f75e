#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "frontends/onnx/inliner.hpp"
#include "tools/simplify/draft.hpp"
#include "tools/simplify/excerpt.hpp"

namespace onnx2ir::editing {

/// What is known of a value of which only the type is.
Facts facts_of_type(TensorType type);
/// What a graph input's declaration says. Nothing is known of a sequence or an optional.
Facts declared_facts(const frontend::ValueInfo& input);

/// Whether a step is random, or quantises or dequantises. Such steps are neither computed in advance nor merged.
bool is_untouchable(const Step& step);

/// The branch that an If is known to take, or null.
Body* taken_branch(const Step& step);

/// Works out the facts of steps' outputs from those of their inputs.
class Analysis {
 public:
  explicit Analysis(const frontend::Definitions& functions) : functions_(functions) {}

  /// For a step without bodies. Fills `excerpt` if the importer understood it.
  void learn(Step& step, std::optional<Excerpt>& excerpt);

  /// For a step with bodies, before going through them: gives their inputs facts that hold in every iteration.
  void enter(Step& step);
  /// And after.
  static void leave(Step& step);

  /// What the importer found wrong with a step that it would understand if it were valid.
  std::vector<Problem> faults_of(const Step& step) const;

 private:
  void learn_body(Body& body);
  void learn_from_importer(Step& step, std::optional<Excerpt>& excerpt);
  void learn_call(Step& step);
  /// `states` start as the types of the initial values; the body takes and gives them from these positions on.
  void settle_states(Body& body, Types states, std::size_t first_input, std::size_t first_output);

  const frontend::Definitions& functions_;
  std::map<const Step*, std::vector<Problem>> faults_;
  /// How many loops are being tried out, one within the other.
  std::size_t trials_open_ = 0;
};

}  // namespace onnx2ir::editing
