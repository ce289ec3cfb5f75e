#pragma once

#include "ir/op.hpp"

namespace onnx2ir {

/// (x [..., 2]): the discrete Fourier transform of complex numbers along `axis`. The inverse divides by the length.
struct Dft {
  static constexpr std::string_view kName = "DFT";
  std::size_t axis = 0;
  bool inverse = false;

  Traits traits() const { return {.works_along = axis_bit(axis)}; }
  auto fields() const { return std::tie(axis, inverse); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
