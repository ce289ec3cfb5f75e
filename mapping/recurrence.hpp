#pragma once

#include <functional>
#include <vector>

#include "ir/builder.hpp"
#include "ir/layers/recurrent.hpp"

namespace onnx2ir::mapping {

/// A recurrent network spelled out in plain layers, for what a RecurrentSequence cannot say or OpenVINO gets wrong.
struct Recurrence {
  using Function = std::function<Value(Builder& b, Value x)>;

  /// Its activations are not used.
  RecurrentSequence layer;
  /// f, g and h, as many as the cell has, for one direction and then the other.
  std::vector<Function> activations;
  /// The forget gate is one minus the input gate.
  bool couples_gates = false;
  /// Optional: applied to x, and to the hidden state at each step, before they are multiplied by weights.
  Function before_product;

  /// The same network as a layer's.
  static Recurrence of(const RecurrentSequence& layer);

  /// Inputs and outputs are a RecurrentSequence's. Optional: `lengths` [N], and an LSTM's `peepholes` [K, 3 * S] in
  /// ONNX's order i, o, f.
  Values emit_sequence(Builder& b, const Values& inputs, Value lengths = {}, Value peepholes = {}) const;
  /// Inputs and outputs are a RecurrentCell's.
  Values emit_cell(Builder& b, const Values& inputs) const;
};

}  // namespace onnx2ir::mapping
