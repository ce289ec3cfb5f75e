#pragma once

#include <deque>
#include <functional>

#include "frontends/onnx/model.hpp"
#include "ir/builder.hpp"

namespace onnx2ir::frontend {

struct IrLayer {
  /// Adds the layers that compute it from these inputs, whose sizes need not be those in the file.
  std::function<Values(Builder& b, const Values& inputs)> add;
};

struct IrModel {
  /// As the file has it. What it says of the model and its ports goes to the graph that the nodes become.
  onnx2ir::Graph graph;
  std::deque<IrLayer> layers;
};

}  // namespace onnx2ir::frontend
