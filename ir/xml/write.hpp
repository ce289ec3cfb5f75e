#pragma once

#include "ir/graph.hpp"
#include "ir/xml/bin_layout.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir::xml {

/// Writes a graph that `lower_to_v11` has prepared.
void write_v11(const Graph& graph, XmlWriter& xml, BinLayout& bin);

/// Writes a graph that `lower_to_classic` has prepared, as IR v7.
void write_classic(const Graph& graph, XmlWriter& xml, BinLayout& bin);

}  // namespace onnx2ir::xml
