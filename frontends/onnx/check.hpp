#pragma once

#include "frontends/onnx/model.hpp"

namespace onnx2ir::frontend {

/// Establishes what `Graph` promises, in a main graph or a function's body and in all graphs within it: drops the
/// inputs that have an initializer, and sorts the nodes. Throws on an undefined name, a name defined twice, or a cycle.
void check_and_sort(Graph& graph);

}  // namespace onnx2ir::frontend
