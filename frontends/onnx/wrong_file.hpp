#pragma once

#include "frontends/onnx/source.hpp"

namespace onnx2ir::frontend {

/// Throws, saying what it is and what to do, if `bytes` is something that people pass for a model by mistake.
void refuse_known_mistake(Bytes bytes);

/// Throws if the file is empty, cut off, or not protobuf at its top level.
void require_whole_message(Source& source);

}  // namespace onnx2ir::frontend
