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

/// (signal [N, L], window [W]) -> [N, frames, W / 2 + 1, 2]: the first half of the spectrum of each windowed frame.
struct Stft {
  static constexpr std::string_view kName = "STFT";
  static Traits traits() { return {.keeps_samples_apart = true}; }
  std::int64_t step = 1;

  auto fields() const { return std::tie(step); }
  Types infer(const Operands& in) const;
};

class Builder;
class Value;

/// [N, frames, length, ...] from [N, L, ...]. The step and the length are lists of one.
Value frames_of(Builder& b, Value signal, Value step, Value length);

}  // namespace onnx2ir
