#pragma once

#include <vector>

#include "ir/op.hpp"
#include "ir/problem.hpp"

namespace onnx2ir {

/// A graph's input. Graph::add_input gives it its type.
struct Input {
  static constexpr std::string_view kName = "Input";
  static Traits traits() { return {.opaque = true}; }
  /// By axis, the range that the user has promised for a dynamic size, as IR v11 spells it: "1..10". Else "".
  std::vector<std::string> bounds;
  /// What the axes mean, if the user has said so: "[N,C,H,W]".
  std::string layout;
  /// The further names that an IR gave it.
  std::vector<std::string> aliases;

  auto fields() const { return std::tie(bounds, layout, aliases); }
  static Types infer(const Operands& in);
};

/// (value): a graph's output.
struct Output {
  static constexpr std::string_view kName = "Output";
  static Traits traits() { return {.opaque = true}; }
  /// As for an Input.
  std::string layout;
  std::vector<std::string> aliases;

  auto fields() const { return std::tie(layout, aliases); }
  static Types infer(const Operands& in);
};

struct Constant {
  static constexpr std::string_view kName = "Constant";
  Tensor value;

  auto fields() const { return std::tie(value); }
  Types infer(const Operands& /*in*/) const { return {value.type()}; }
};

/// Stands in for a node that could not be converted, so that import can go on.
/// If it turns out to be dead it vanishes; otherwise it is reported along with all the others.
struct Unconverted {
  static constexpr std::string_view kName = "Unconverted";
  static Traits traits() { return {.opaque = true}; }
  /// Empty if the node merely depends on another that failed.
  std::vector<Problem> problems;
  Types outputs;

  auto fields() const { return std::tie(outputs); }
  Types infer(const Operands& /*in*/) const { return outputs; }
};

}  // namespace onnx2ir
