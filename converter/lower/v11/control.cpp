#include "ir/layers/control.hpp"

#include "converter/lower/v11/rewrites.hpp"

namespace onnx2ir::v11 {

/// OpenVINO joins a scan's steps along an axis that they already have.
Values add_scan_axis(Builder& b, const Layer& layer) {
  const auto* loop = layer.as<Loop>();
  if (loop == nullptr) return {};
  Builder body = b.nested(*loop->body);
  body.set_name(layer.name() + "/scan");
  for (std::size_t index = 1 + loop->state_count; index < loop->body->outputs().size(); ++index) {
    Layer& output = *loop->body->outputs()[index];
    if (!output.input(0).type().shape) continue;
    body.insert_before(Graph::position_of(output));
    Graph::set_input(output, 0, body.unsqueeze(output.input(0), {0}));
  }
  return rearranged(b, layer, layer.inputs());
}

}  // namespace onnx2ir::v11
