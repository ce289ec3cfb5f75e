#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/graph.hpp"
#include "ir/op.hpp"

namespace onnx2ir {

/// (boolean scalar, operands...): each branch takes all the operands and gives all the outputs.
struct If {
  static constexpr std::string_view kName = "If";
  static Traits traits() { return {.opaque = true}; }
  std::shared_ptr<Graph> then_body;
  std::shared_ptr<Graph> else_body;

  static auto fields() { return std::tie(); }
  std::vector<Graph*> bodies() const { return {then_body.get(), else_body.get()}; }
  Types infer(const Operands& in) const;
};

/// (i64 scalar limit, boolean scalar, states..., invariants...) -> last states..., scans...
/// The body maps (i64 scalar step, states..., invariants...) to (boolean scalar, states..., scans...).
/// It runs while the boolean is true, and at most `limit` times unless that is -1.
/// A state may change its sizes from step to step. Each scan is stacked along a new first axis.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  static Traits traits() { return {.opaque = true}; }
  std::shared_ptr<Graph> body;
  std::size_t state_count = 0;

  auto fields() const { return std::tie(state_count); }
  std::vector<Graph*> bodies() const { return {body.get()}; }
  Types infer(const Operands& in) const;
};

/// Runs its body once per slice of its sliced inputs. Inputs correspond to the body's by position.
struct TensorIterator {
  static constexpr std::string_view kName = "TensorIterator";
  static Traits traits() { return {.opaque = true}; }

  /// Slices keep the axis, with length 1.
  struct Slicing {
    std::size_t axis = 0;
    bool reverse = false;

    auto fields() const { return std::tie(axis, reverse); }
  };
  struct InputPort {
    std::optional<Slicing> slicing;
    /// The body output that replaces this input after each step.
    std::optional<std::size_t> back_edge;

    auto fields() const { return std::tie(slicing, back_edge); }
  };
  struct OutputPort {
    std::size_t body_output = 0;
    /// Joins the values of all steps; without it the output is the last step's.
    std::optional<Slicing> slicing;

    auto fields() const { return std::tie(body_output, slicing); }
  };

  std::shared_ptr<Graph> body;
  std::vector<InputPort> inputs;
  std::vector<OutputPort> outputs;

  auto fields() const { return std::tie(inputs, outputs); }
  std::vector<Graph*> bodies() const { return {body.get()}; }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
