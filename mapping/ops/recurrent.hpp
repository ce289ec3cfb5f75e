#pragma once

#include <functional>

#include "ir/layers/recurrent.hpp"
#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

/// Changes a tensor just before it is multiplied by weights: all of x at once, and the hidden state at each step.
using BeforeProduct = std::function<Value(Builder& b, Value x)>;

/// Maps a node that has the attributes and outputs of an RNN, GRU or LSTM, and its inputs but for W and R.
/// Those are given here, as ONNX lays them out: [directions, gates * hidden_size, inputs].
Values map_recurrent(Builder& b, const OnnxNode& node, RecurrentCell::Kind kind, Value w, Value r,
                     const BeforeProduct& before_product = {});

}  // namespace onnx2ir::mapping
