#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "frontends/onnx/encoder.hpp"
#include "frontends/onnx/model.hpp"
#include "frontends/onnx/source.hpp"

namespace onnx2ir::frontend {

struct EncodedModel {
  wire::Encoder message;
  /// The contents of the external data file.
  std::vector<Placement> data;
  std::size_t data_size = 0;
};

/// Encodes an edited model, taking whatever `Model` does not describe from `origin`, the file that it was read from.
/// Large tensors go to the external data file `data_location`, unless that is empty.
EncodedModel encode_model(const Model& model, Source& origin, const std::string& data_location);

}  // namespace onnx2ir::frontend
