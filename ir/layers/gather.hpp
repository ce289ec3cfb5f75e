#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (x, indices): the indices' shape takes the place of `axis`. Negative indices count from the end.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  static Traits traits() { return {.only_moves_data = true}; }
  std::size_t axis = 0;

  auto fields() const { return std::tie(axis); }
  Types infer(const Operands& in) const;
  static std::optional<Shape> propagate(const Operands& in);
};

}  // namespace onnx2ir
