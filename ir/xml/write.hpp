#pragma once

#include "ir/graph.hpp"
#include "ir/xml/bin_layout.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir::xml {

/// Writes a graph that `legalize` has prepared, as IR v10 or v11.
void write_opset(const Graph& graph, int ir_version, XmlWriter& xml, BinLayout& bin);

/// Writes a graph that `classic::encode` has prepared, as IR v7.
void write_classic(const Graph& graph, XmlWriter& xml, BinLayout& bin);

/// Writes the <rt_info> of a <net>: the graph's runtime options, metadata and record of conversion.
void write_model_info(const Graph& graph, XmlWriter& xml);

}  // namespace onnx2ir::xml
