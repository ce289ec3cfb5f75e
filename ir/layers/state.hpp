#pragma once

#include <string>
#include "ir/builder.hpp"

namespace onnx2ir {

/// What a model keeps from one run to the next.
struct Variable {
  std::string id;
  TensorType type;

  auto fields() const { return std::tie(id, type); }
};

/// (initial) -> what the last run assigned to the variable, or else `initial`.
struct ReadValue {
  static constexpr std::string_view kName = "ReadValue";
  static Traits traits() { return {.opaque = true, .stateful = true}; }
  Variable variable;

  auto fields() const { return std::tie(variable); }
  Types infer(const Operands& in) const;
};

/// (x) -> x, which it keeps for the next run. It comes after the variable's ReadValue.
struct Assign {
  static constexpr std::string_view kName = "Assign";
  static Traits traits() { return {.opaque = true, .stateful = true, .has_effect = true}; }
  Variable variable;

  auto fields() const { return std::tie(variable); }
  Types infer(const Operands& in) const;
};

/// Adds a ReadValue that starts from zeros, and from none along an axis whose size is open.
Value read_from_zeros(Builder& b, const Variable& variable);

bool has_state(const Graph& graph);

}  // namespace onnx2ir
