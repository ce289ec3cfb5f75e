#include "ir/layers/attention.hpp"

#include "converter/targets/rewrites.hpp"
#include "ir/layers/normalization.hpp"

namespace onnx2ir {

Values expand_attention(Builder& b, const Layer& layer) {
  const auto* attention = layer.as<Attention>();
  if (attention == nullptr) return {};
  Value scores = attention_scores(b, layer.input(0), layer.input(1), attention->scale);
  if (const Value mask = layer.optional_input(3)) scores = b.add(scores, mask);
  return {b.matmul(b.emit(SoftMax{scores.rank() - 1}, {scores}), layer.input(2))};
}

}  // namespace onnx2ir
