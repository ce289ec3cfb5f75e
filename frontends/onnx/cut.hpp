#pragma once

#include <algorithm>

#include "frontends/onnx/model.hpp"

// Cutting a graph at tensors that the user names.
namespace onnx2ir::frontend {

enum class Side : std::uint8_t { input, output };

/// A tensor's name stands for itself, a node's for its first tensor on this side, "node:1" for one of its outputs,
/// and "1:node" for one of its inputs.
std::string resolve_tensor(const Graph& graph, std::string_view name, Side side);

/// Turns an inner tensor into an input.
void cut_before(const ValueInfo& tensor, Graph& graph);

/// Makes these tensors the only outputs.
void cut_after(const std::vector<std::string>& tensors, Graph& graph);

/// Drops the nodes that cuts have left behind, and the inputs that only they read, except for those in `kept`.
void drop_leftovers(const std::vector<std::string>& kept, Graph& graph);

/// The item of that name, or null.
template <class Named>
auto find_named(Named& list, std::string_view name) {
  const auto found = std::ranges::find_if(list, [name](const auto& item) { return item.name == name; });
  return found == list.end() ? nullptr : &*found;
}

}  // namespace onnx2ir::frontend
