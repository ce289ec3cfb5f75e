#pragma once

#include "converter/targets/classic/classic_builder.hpp"
#include "ir/problem.hpp"

// What can be settled only once all the layers of a classic graph are there.

namespace onnx2ir::classic {

/// Makes all that read `x` read a copy of it, and returns the copy.
Value interpose_copy(ClassicBuilder& b, Value x);

/// Erases what is dead, and puts a copy after each layer that the engine would not run as it is read.
void finish_layers(ClassicBuilder& b);

/// A classic output is a port that nothing reads, and bears its layer's name. This gives each output such a layer,
/// gives all layers unique names, and warns of every name that had to change and of every further output.
void name_layers(ClassicBuilder& b, Diagnostics& diagnostics);

/// Declares every float port FP16, except for those that repeat a blob which stayed FP32.
void declare_half_precision(const Graph& graph);

}  // namespace onnx2ir::classic
