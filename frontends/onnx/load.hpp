#pragma once

#include <string>
#include <vector>

#include "frontends/onnx/model.hpp"

namespace onnx2ir::frontend {

class Source;

struct LoadOptions {
  /// ONNX files whose functions define operators that the model leaves undefined.
  std::vector<std::string> op_libraries;
};

/// Reads and checks a model without touching its large weights. Errors do not repeat `path`.
Model load_model(const std::string& path, const LoadOptions& options = {});

/// The same for a model in memory, which cannot have external data.
Model load_model(std::shared_ptr<const Storage> bytes, const LoadOptions& options = {});

/// The two halves of `load_model`, for those who edit a model and so need it with its functions.
StoredModel load_stored_model(Source& source);
Model inline_functions(StoredModel stored, const LoadOptions& options = {});

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a .pb file that holds one TensorProto.
NamedTensor load_tensor(const std::string& path);

}  // namespace onnx2ir::frontend
