#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (x) -> its shape, as i64.
struct ShapeOf {
  static constexpr std::string_view kName = "ShapeOf";
  static Traits traits() { return {.gives_positions = true}; }

  static Types infer(const Operands& in);
  static std::optional<Shape> propagate(const Operands& in) { return in.type(0).shape; }
};

/// (x, shape): one size may be -1, for whatever remains.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static Traits traits() { return {.only_moves_data = true, .only_reshapes = true}; }
  /// Whether a size of 0 stands for the input's size on that axis.
  bool zero_copies = false;

  auto fields() const { return std::tie(zero_copies); }
  Types infer(const Operands& in) const;
  static std::optional<Shape> propagate(const Operands& in) { return in[0].contents(); }
};

/// (x, axes): drops axes of size 1. An empty list drops none.
struct Squeeze {
  static constexpr std::string_view kName = "Squeeze";
  static Traits traits() { return {.only_moves_data = true, .only_reshapes = true}; }

  static Types infer(const Operands& in);
  static std::optional<Shape> propagate(const Operands& in) { return in[0].contents(); }
};

/// (x, axes): inserts axes of size 1, at these places of the output.
struct Unsqueeze {
  static constexpr std::string_view kName = "Unsqueeze";
  static Traits traits() { return {.only_moves_data = true, .only_reshapes = true}; }

  static Types infer(const Operands& in);
  static std::optional<Shape> propagate(const Operands& in) { return in[0].contents(); }
};

/// (x): output axis i is input axis order[i].
struct Permute {
  static constexpr std::string_view kName = "Permute";
  static Traits traits() { return {.only_moves_data = true}; }
  Ints order;

  auto fields() const { return std::tie(order); }
  Types infer(const Operands& in) const;
};

/// (x, shape): x and the shape are broadcast against each other.
struct Broadcast {
  static constexpr std::string_view kName = "Broadcast";
  static Traits traits() { return {.only_moves_data = true}; }

  static Types infer(const Operands& in);
};

/// (x, repeats), with one count per axis.
struct Tile {
  static constexpr std::string_view kName = "Tile";
  static Traits traits() { return {.only_moves_data = true}; }

  static Types infer(const Operands& in);
};

}  // namespace onnx2ir
