#pragma once

#include <string>
#include <unordered_map>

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

  /// `is_classic` allows for what IR v7 cannot hold: scalars, most element types, and some names.
  Comparer(const Graph& source, const Graph& result, double tolerance, bool is_classic);

  /// Every run has a new session, so that random layers draw the same numbers in each.
  Truth run_source(Feed inputs, runtime::Session session = {}) const;
  Trial compare(const Truth& truth) const;
  /// In the source's order.
  std::vector<Difference> compare_outputs(const Tensors& expected, const Tensors& actual) const;

 private:
  /// The source's value for a value of the result, or null if there is none to compare with.
  static const Tensor* counterpart(const Truth& truth, Value value, const Tensor& tensor);
  std::optional<Difference> find_divergence(const Truth& truth, const Tensors& inputs, bool outputs_agree) const;

  const Graph& source_;
  const Graph& result_;
  runtime::Executor source_executor_;
  runtime::Executor result_executor_;
  double tolerance_;
  bool is_classic_;
};

}  // namespace onnx2ir
