#include "ir/layers/normalization.hpp"

#include <array>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// Statistics are worked out in at least single precision, where epsilon does not vanish.
ElementType working_type(Value x) { return x.element() == ElementType::f64 ? ElementType::f64 : ElementType::f32; }

/// Inference-time BatchNormalization is one multiply-add per channel.
Values batch_normalization(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const auto operand = [&](std::size_t index) { return b.cast(node.input(index), working_type(x)); };
  node.ignore("momentum");
  node.ignore("is_test");
  node.ignore("spatial");  // The operands' shapes tell.
  require(!node.flag("training_mode") && !node.has_output(1), "training mode is not supported");
  const Value deviation = b.sqrt(b.add(operand(4), node.number("epsilon", 1e-5F)));
  const Value scale = b.div(operand(1), deviation);
  const Value mean = operand(3);
  const Value shift = b.sub(operand(2), b.mul(mean, scale));
  const Value wide = b.cast(x, working_type(x));
  const bool per_channel = x.rank() >= 2 && scale.rank() == 1;
  return {
      b.cast(per_channel ? b.emit(ScaleShift{}, {wide, scale, shift}) : b.add(b.mul(wide, scale), shift), x.element())};
}

Values lrn(Builder& b, const OnnxNode& node) {
  const Norm layer{node.required<std::int64_t>("size"), node.number("alpha", 1e-4F), node.number("beta", 0.75F),
                   node.number("bias", 1)};
  return {b.emit(layer, {node.input(0)})};
}

/// Before opset 13, all the axes from `axis` on count as one.
template <bool Log>
Values flattening_softmax(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const std::size_t axis = node.axis(x.rank() == 1 ? 0 : 1, x.rank());
  if (x.shape().part(axis + 1, x.rank()).element_count() == 1) return {b.emit(SoftMax{axis, Log}, {x})};
  const Value rows = b.emit(SoftMax{1, Log}, {b.flatten(x, axis)});
  return {b.reshape(rows, b.shape_of(x))};
}

template <bool Log>
Values softmax(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b.emit(SoftMax{node.axis(-1, x.rank()), Log}, {x})};
}

constexpr std::array kRows{
    Row{"BatchNormalization", {1}, batch_normalization, "ScaleShift"},
    Row{"LRN", {1}, lrn, "Norm"},
    Row{"Softmax", {1, 12}, flattening_softmax<false>, "Reshape, SoftMax"},
    Row{"Softmax", {13}, softmax<false>, "SoftMax"},
    Row{"LogSoftmax", {1, 12}, flattening_softmax<true>, "Reshape, SoftMax"},
    Row{"LogSoftmax", {13}, softmax<true>, "SoftMax"},
};

}  // namespace

std::span<const Row> normalization_rows() { return kRows; }

}  // namespace onnx2ir::mapping
