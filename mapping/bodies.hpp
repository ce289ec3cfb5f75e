#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "ir/builder.hpp"

/// Builds layers that have bodies. Any value given to or returned from a body may be a sequence.
namespace onnx2ir::mapping {

/// Makes outer values available in a body: constants are repeated there, and other tensors become its next inputs.
class Captures {
 public:
  explicit Captures(Builder& body) : body_(body) {}

  /// A null value stays null.
  Value inside(Value outer);
  Values inside(const Values& outer);
  /// The outer values of the inputs that were added.
  const Values& operands() const { return operands_; }

 private:
  Builder& body_;
  Values operands_;
  std::unordered_map<Value, Value, Value::Hash> inner_;
};

/// Builds one branch from the body's view of the captured values.
using BuildBranch = std::function<Values(Builder& body, bool is_then, const Values& captured)>;

/// Returns nothing, and adds no If, where the branches' results differ in rank or kind.
std::optional<Values> emit_if(Builder& b, Value condition, const Values& captured, const BuildBranch& build);

struct LoopOperands {
  /// An i64 scalar; -1 for no limit.
  Value limit;
  /// A boolean scalar; null for true.
  Value condition;
  Values states;
  Values captured;
};

struct LoopStep {
  Values states;
  Values scans;
  /// A boolean scalar; null for true.
  Value goes_on;
};

/// Builds a body from its view of the step number, the states and the captured values.
using BuildStep = std::function<LoopStep(Builder& body, Value step, const Values& states, const Values& captured)>;

/// Returns the last states, then the scans. While states turn out to change size, the body is built again.
Values emit_loop(Builder& b, const LoopOperands& operands, const BuildStep& build);

/// The one element of a tensor, as a scalar.
Value as_scalar(Builder& b, Value x);

/// The tensor x, in a way that makes the model fail at run time unless the boolean scalar is true.
Value guarded(Builder& b, Value x, Value condition);

}  // namespace onnx2ir::mapping
