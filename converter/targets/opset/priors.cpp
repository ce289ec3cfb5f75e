#include "converter/targets/opset/rewrites.hpp"
#include "ir/layers/detection.hpp"

namespace onnx2ir::opset {

Values give_priors_sizes(Builder& b, const Layer& layer) {
  if (layer.as<PriorBox>() == nullptr && layer.as<PriorBoxClustered>() == nullptr) return {};
  if (layer.input(0).rank() == 1 && layer.input(1).rank() == 1) return {};
  Values sizes = layer.inputs();
  for (Value& size : sizes) size = size.rank() == 1 ? size : b.dims(size, {2, 3});
  return {b.emit(layer.op(), std::move(sizes))};
}

}  // namespace onnx2ir::opset
