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
  /// As `Input::bounds`.
  std::vector<std::string> bounds;
  std::optional<ElementType> element;
  /// The elements of the constant that takes the input's place, as they were typed.
  std::optional<std::vector<std::string>> value;
};

/// Reads "x[1,3,224,224],mask[1..8,?]", and mo's "x[1 3 224 224]{f32},flag->False".
std::vector<InputSpec> parse_input_specs(std::string_view text);

/// Reads shapes without names: "[1,3,224,224],(1,10)".
std::vector<InputSpec> parse_input_shapes(std::string_view text);

/// Gives the model's inputs new shapes, which is all that the specs may ask for.
void apply_input_specs(const std::vector<InputSpec>& specs, frontend::Model& model);

/// "input 'x' is f32[?,3]" and the flag that would make it static, for each input that is not. Else nothing.
std::optional<Problem> dynamic_inputs(const Graph& graph);

/// If an input is not static, the refusal for IR v7, with the flag that would settle it.
std::optional<Problem> dynamic_input_problem(const Graph& graph);

}  // namespace onnx2ir
