#pragma once

#include <cstdint>
#include <vector>

#include "ir/layers/elementwise.hpp"
#include "ir/op.hpp"

namespace onnx2ir {

/// One step of a recurrent network with S hidden units:
/// (x [N, D], h [N, S], c [N, S] for an LSTM, W [G * S, D], R [G * S, S], B [G * S]) -> h, and c for an LSTM.
///
/// The G gates are in OpenVINO's order: f, i, c, o for an LSTM and z, r, h for a GRU.
/// With `linear_before_reset` B is [4 * S]: z, r, then the input's and the state's bias of h.
struct RecurrentCell {
  static constexpr std::string_view kName = "RecurrentCell";
  enum class Kind : std::uint8_t { rnn, gru, lstm };

  Kind kind = Kind::lstm;
  std::int64_t hidden_size = 0;
  /// ONNX's f, g and h, as many as the kind has; each is sigmoid, tanh or relu.
  std::vector<Activation::Function> activations;
  /// Bounds each gate's sum before its activation; 0 for no bound.
  float clip = 0;
  bool linear_before_reset = false;

  static std::vector<Activation::Function> default_activations(Kind kind);
  std::size_t state_count() const { return kind == Kind::lstm ? 2 : 1; }
  /// One bit for each input that is a state.
  std::uint8_t state_inputs() const { return kind == Kind::lstm ? 0b110 : 0b10; }
  std::int64_t gate_count() const;
  std::int64_t bias_count() const { return gate_count() + (linear_before_reset ? 1 : 0); }

  Traits traits() const {
    return {.keeps_samples_apart = true, .further_samples = state_inputs(), .has_weights = true};
  }
  auto fields() const { return std::tie(kind, hidden_size, activations, clip, linear_before_reset); }
  Types infer(const Operands& in) const;
};

/// A cell run over T steps in K directions, 1 or 2. W, R and B have a leading axis of K.
/// (x [N, T, D], h [N, K, S], c [N, K, S] for an LSTM, W, R, B) -> y [N, K, T, S], h, and c for an LSTM.
struct RecurrentSequence {
  static constexpr std::string_view kName = "RecurrentSequence";
  enum class Direction : std::uint8_t { forward, reverse, bidirectional };

  RecurrentCell cell;
  Direction direction = Direction::forward;

  std::int64_t direction_count() const { return direction == Direction::bidirectional ? 2 : 1; }

  Traits traits() const {
    return {.keeps_samples_apart = true, .further_samples = cell.state_inputs(), .has_weights = true};
  }
  auto fields() const { return std::tie(cell, direction); }
  Types infer(const Operands& in) const;
};

}  // namespace onnx2ir
