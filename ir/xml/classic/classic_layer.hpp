#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/op.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir::xml {

/// A layer of IR v7, just as it is written. A graph that `classic::encode` has prepared holds nothing else, except
/// for its inputs and outputs and for TensorIterators. Its values are f32, f16 or i32.
struct ClassicLayer {
  static constexpr std::string_view kName = "ClassicLayer";
  static constexpr int kIrVersion = 7;
  static Traits traits() { return {.opaque = true}; }

  struct Blob {
    std::string_view name;
    Tensor tensor;
  };

  std::string type;
  Attributes attributes;
  std::vector<Blob> blobs;
  Types outputs;

  auto fields() const { return std::tie(type, outputs); }
  Types infer(const Operands& /*in*/) const { return outputs; }
};

}  // namespace onnx2ir::xml
