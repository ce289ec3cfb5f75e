#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

/// What the user says about one input.
struct InputSpec {
  /// Empty for the input at the same place in the model's list.
  std::string name;
  std::optional<Shape> shape;
};

/// Reads "x[1,3,224,224],mask[1,?]".
std::vector<InputSpec> parse_input_specs(std::string_view text);

void apply_input_specs(const std::vector<InputSpec>& specs, frontend::Model& model);

/// If an input is not static, the refusal for IR v7, with the flag that would settle it.
std::optional<Problem> dynamic_input_problem(const Graph& graph);

}  // namespace onnx2ir
