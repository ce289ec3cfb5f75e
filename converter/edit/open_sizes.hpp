#pragma once

#include "converter/edit/edits.hpp"
#include "frontends/onnx/model.hpp"

// Sizes that the user gives, but that the model leaves open, stay symbols in the graph. Only the file has the numbers,
// so OpenVINO's `reshape` can put others in their place.
namespace onnx2ir {

bool has_open_sizes(const PortEdits& ports);

/// Makes symbols again of the given sizes that the model had left open, and returns their numbers.
GivenSizes reopen_sizes(const PortEdits& ports, frontend::Model& model);

/// Works out the graph's other given sizes from those of its inputs. Throws if a layer does not fit them.
void propagate_given_sizes(Graph& graph);

}  // namespace onnx2ir
