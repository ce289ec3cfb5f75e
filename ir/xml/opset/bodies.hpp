#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "ir/graph.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir::xml {

/// The layer ids that a body's inputs and outputs were written with.
struct BodyIds {
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
};

using WriteBody = std::function<BodyIds(std::string_view tag, const Graph& body)>;

/// Writes a layer's bodies, if it has any, and how their ports connect to the layer's.
void write_opset_bodies(const Op& op, std::size_t input_count, XmlWriter& xml, const WriteBody& write_body);

}  // namespace onnx2ir::xml
