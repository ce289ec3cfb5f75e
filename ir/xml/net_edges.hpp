#pragma once

#include <vector>

#include "ir/xml/net.hpp"

namespace onnx2ir::xml {

/// Gives each input port the source that an edge names, and sorts the layers so that sources come first.
/// Throws on a repeated id, a dangling edge, a cycle, and an input without an edge unless `open_inputs` allows it.
void connect_layers(std::vector<NetLayer>& layers, const std::vector<NetAttributes>& edges, bool open_inputs);

/// The place of the port with this id in a list that is sorted by id; throws, naming the layer, if there is none.
std::size_t find_port(const NetLayer& layer, const std::vector<NetPort>& ports, std::int64_t id);

}  // namespace onnx2ir::xml
