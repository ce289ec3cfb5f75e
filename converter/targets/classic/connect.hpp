#pragma once

#include "converter/targets/classic/classic_builder.hpp"

namespace onnx2ir::classic {

/// The engine loads only the layers that edges join to one of the inputs. If there are others, such as a constant
/// output or an input that nothing reads, this joins them all by subtracting from an output a zero that is made of the
/// inputs. The graph must have an input.
void connect_parts(ClassicBuilder& b);

}  // namespace onnx2ir::classic
