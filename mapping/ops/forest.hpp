#pragma once

#include <cstdint>
#include <vector>

#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

/// Decision trees, whichever operator they come from.
struct Forest {
  /// The first six are in the order of TreeEnsemble's modes.
  enum class Test : std::uint8_t { less_equal, less, greater_equal, greater, equal, not_equal, leaf };
  enum class Aggregate : std::uint8_t { average, sum, min, max };

  struct Node {
    Test test = Test::leaf;
    std::int64_t feature = 0;
    double threshold = 0;
    /// Places in `nodes`.
    std::int64_t if_true = 0;
    std::int64_t if_false = 0;
    bool missing_is_true = false;
  };
  struct Weight {
    std::int64_t node;
    std::int64_t target;
    double value;
  };

  std::vector<Node> nodes;
  Ints roots;
  std::vector<Weight> weights;
  std::int64_t target_count = 1;
  Aggregate aggregate = Aggregate::sum;

  /// The trees of a TreeEnsembleRegressor or TreeEnsembleClassifier, whose weights' attributes start with `prefix`.
  static Forest read_listed(const OnnxNode& node, const std::string& prefix);
  /// All of a TreeEnsemble but its post_transform.
  static Forest read_indexed(const OnnxNode& node);

  /// Floats [N, features] -> [N, targets].
  Value emit(Builder& b, Value x) const;
  /// For listed trees: whether the leaves that a sample reaches may give some target no weight, and that may matter.
  bool may_leave_target_unscored() const;
};

/// An attribute that is a list of floats, or a tensor with "_as_tensor" after its name. Empty if there is neither.
std::vector<double> read_numbers(const OnnxNode& node, const std::string& name);

}  // namespace onnx2ir::mapping
