#pragma once

#include <string>
#include <unordered_map>

#include <set>
#include "runtime/executor.hpp"
#include "tools/verify/verify.hpp"

namespace onnx2ir {

/// Compares two graphs by their outputs, and by the tensors inside them that have the same name.
class Comparer {
 public:
  /// What the source computes for one set of inputs.
  struct Truth {
    Feed inputs;
    Tensors outputs;
    std::unordered_map<std::string, Tensor> inner;
  };

  using Variables = decltype(runtime::Session::variables);

  /// `is_classic` allows for what IR v7 cannot hold: scalars, most element types, and some names.
  Comparer(const Graph& source, const Graph& result, double tolerance, bool is_classic);

  /// For an output of the source that has become state.
  void leave_out(const std::string& output) { left_out_.insert(output); }

  /// Every run has a new session, so that random layers draw the same numbers in each.
  Truth run_source(Feed inputs, runtime::Session session = {}) const;
  /// A stateful result goes on from `variables`, and updates them.
  Trial compare(const Truth& truth, Variables& variables) const;
  /// In the source's order.
  std::vector<Difference> compare_outputs(const Tensors& expected, const Tensors& actual) const;

 private:
  /// The source's value for a value of the result, or null if there is none to compare with.
  static const Tensor* counterpart(const Truth& truth, Value value, const Tensor& tensor);
  std::optional<Difference> find_divergence(const Truth& truth, const Tensors& inputs, Variables variables,
                                            bool outputs_agree) const;

  const Graph& source_;
  const Graph& result_;
  runtime::Executor source_executor_;
  runtime::Executor result_executor_;
  double tolerance_;
  bool is_classic_;
  std::set<std::string> left_out_;
};

}  // namespace onnx2ir
