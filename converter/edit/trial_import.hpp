#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

/// A trial import, to learn about a model's inner tensors before it is edited.
class TrialImport {
 public:
  explicit TrialImport(frontend::Model model);

  const Graph& graph() const { return graph_; }
  /// The value of an input of the main graph, or of an output of one of its nodes. Null for any other name.
  Value find(const std::string& name) const;
  /// The same for the tensors that are known at conversion, initializers included.
  const Tensor* constant(const std::string& name) const;
  /// Whether every node that an output needs was mapped.
  bool is_complete() const { return is_complete_; }

 private:
  Graph graph_;
  std::unordered_map<std::string, Value> values_;
  std::unordered_map<std::string, Tensor> constants_;
  bool is_complete_ = true;
};

}  // namespace onnx2ir
