#pragma once

#include "converter/stateful/pairs.hpp"
#include "tools/verify/comparer.hpp"
#include "tools/verify/sample_inputs.hpp"

namespace onnx2ir {

/// Runs the source of a stateful IR step by step, feeding its state back by hand.
class Steps {
 public:
  Steps(const StateRequest& request, const Graph& source);

  /// The outputs of the source that the IR keeps as state.
  std::vector<std::string> state_outputs() const;
  /// The inputs that the IR may have though the source lacks them.
  bool is_added_input(const std::string& name) const;

  /// What the source computes at each step. An input that is given is the same at all of them.
  std::vector<Comparer::Truth> run(const Comparer& comparer, const Feed& given, std::uint64_t seed) const;

 private:
  std::vector<Comparer::Truth> run(const Comparer& comparer, const Feed& given, const Recipe& recipe,
                                   std::uint64_t seed) const;

  const Graph& source_;
  std::vector<StatePair> pairs_;
  bool is_decoder_;
};

}  // namespace onnx2ir
