#include "ir/layers/normalization.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "ir/layers/convolution.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// Statistics are worked out in at least single precision, where epsilon does not vanish.
ElementType working_type(Value x) { return x.element() == ElementType::f64 ? ElementType::f64 : ElementType::f32; }

Value scaled_per_channel(Builder& b, Value x, Value scale, Value shift) {
  scale = b.cast(scale, x.element());
  shift = b.cast(shift, x.element());
  const bool per_channel = x.rank() >= 2 && scale.rank() == 1;
  return per_channel ? b.emit(ScaleShift{}, {x, scale, shift}) : b.add(b.mul(x, scale), shift);
}

/// In training mode the statistics are the batch's own, and the stored ones are only updated.
Values batch_statistics(Builder& b, const OnnxNode& node, Value x, float epsilon) {
  require(node.flag("spatial", true), "training mode with spatial=0 is not supported");
  node.warn("it is in training mode, so it normalises by each batch's own statistics",
            "call model.eval() before exporting, unless that is meant");
  Ints axes = index_range(0, x.rank());
  std::erase(axes, 1);
  const Value mean = b.reduce(Reduce::Operation::mean, x, axes);
  const Value centered = b.sub(x, mean);
  const Value variance = b.reduce(Reduce::Operation::mean, b.mul(centered, centered), axes);
  const Value normalized = b.div(centered, b.sqrt(b.add(variance, epsilon)));
  const float momentum = node.number("momentum", 0.9F);
  const auto updated = [&](Value stored, Value current) {
    const Value kept = b.mul(b.cast(stored, x.element()), momentum);
    return b.cast(b.add(kept, b.mul(b.reshape(current, Ints{-1}), 1 - momentum)), stored.element());
  };
  return {b.cast(scaled_per_channel(b, normalized, node.input(1), node.input(2)), node.input(0).element()),
          updated(node.input(3), mean), updated(node.input(4), variance)};
}

/// Inference-time BatchNormalization is one multiply-add per channel.
Values batch_normalization(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const auto operand = [&](std::size_t index) { return b.cast(node.input(index), working_type(x)); };
  const float epsilon = node.number("epsilon", 1e-5F);
  node.ignore("momentum");
  node.ignore("spatial");  // The operands' shapes tell.
  // Before opset 14, it is the further outputs that ask for training.
  const bool is_test = node.flag("is_test");
  if (node.opset() >= 14 ? node.flag("training_mode") : node.output_count() > 1 && !is_test) {
    return batch_statistics(b, node, operand(0), epsilon);
  }
  const Value deviation = b.sqrt(b.add(operand(4), epsilon));
  const Value scale = b.div(operand(1), deviation);
  const Value mean = operand(3);
  const Value shift = b.sub(operand(2), b.mul(mean, scale));
  return {b.cast(scaled_per_channel(b, operand(0), scale, shift), x.element())};
}

Value standardized(Builder& b, Value x, Ints axes, float epsilon) {
  return b.emit(Mvn{std::move(axes), epsilon}, {b.cast(x, working_type(x))});
}

Values instance_normalization(Builder& b, const OnnxNode& node) {
  const auto [x, scale, shift] = node.inputs<3>();
  const Value normalized = standardized(b, x, index_range(2, x.rank()), node.number("epsilon", 1e-5F));
  return {b.cast(scaled_per_channel(b, normalized, scale, shift), x.element())};
}

Values group_normalization(Builder& b, const OnnxNode& node) {
  const auto [x, scale, shift] = node.inputs<3>();
  const std::int64_t groups = node.required<std::int64_t>("num_groups");
  require(groups > 0 && (!x.dim(1).is_static() || x.dim(1).value() % groups == 0), "{} channels cannot form {} groups",
          x.dim(1), groups);
  node.ignore("stash_type");
  const Value group_size = b.div(b.dim_product(x, index_range(1, x.rank())), groups);
  const Value grouped = b.reshape(x, b.concat({b.dim(x, 0), b.list({groups}), group_size}));
  Value y = standardized(b, grouped, {2}, node.number("epsilon", 1e-5F));
  // Opset 18 has a scale for each group, and opset 21 one for each channel.
  const bool per_group = node.opset() < 21 && scale.dim(0).may_equal(groups);
  if (per_group) y = scaled_per_channel(b, y, scale, shift);
  y = b.reshape(y, b.shape_of(x));
  return {b.cast(per_group ? y : scaled_per_channel(b, y, scale, shift), x.element())};
}

Values mean_variance_normalization(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  Ints axes = node.attribute("axes", Ints{0, 2, 3});
  if (node.opset() < 9) {
    if (x.dim(0) != 1) node.warn("before opset 9 each sample is normalised alone; ONNX Runtime pools the whole batch");
    axes = index_range(node.flag("across_channels") ? 1 : 2, x.rank());
    if (!node.flag("normalize_variance", true)) return {b.sub(x, b.reduce(Reduce::Operation::mean, x, axes))};
  }
  axes = normalize_axes(axes.empty() ? index_range(0, x.rank()) : axes, x.rank());
  std::ranges::sort(axes);
  if (const auto* epsilon = node.find<float>("epsilon")) {
    const Value wide = b.cast(x, working_type(x));
    const Value centered = b.sub(wide, b.reduce(Reduce::Operation::mean, wide, axes));
    const Value deviation = b.sqrt(b.reduce(Reduce::Operation::mean, b.mul(centered, centered), axes));
    return {b.cast(b.div(centered, b.add(deviation, *epsilon)), x.element())};
  }
  // ONNX adds 1e-9 to the deviation, which only keeps it from being zero.
  return {b.cast(standardized(b, x, axes, 1e-18F), x.element())};
}

Values lp_normalization(Builder& b, const OnnxNode& node) {
  const std::int64_t p = node.integer("p", 2);
  require(p == 1 || p == 2, "p is {}, but must be 1 or 2", p);
  const Value x = b.cast(node.input(0), working_type(node.input(0)));
  const Value norm = b.reduce(p == 1 ? Reduce::Operation::l1 : Reduce::Operation::l2, x, {node.integer("axis", -1)});
  // Zeros stay zeros.
  return {b.cast(b.div(x, b.max(norm, std::numeric_limits<float>::min())), node.input(0).element())};
}

Values lrn(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const Norm layer{node.required<std::int64_t>("size"), node.number("alpha", 1e-4F), node.number("beta", 0.75F),
                   node.number("bias", 1)};
  if (layer.size > 0 && layer.size % 2 == 0) return {norm_by_pooling(b, layer, x)};
  if (x.rank() == 4) return {b.emit(layer, {x})};
  // Runtimes expect images.
  const Value shape = b.concat({b.dims(x, {0, 1}), b.dim_product(x, index_range(2, x.rank())), b.list({1})});
  return {b.reshape(b.emit(layer, {b.reshape(x, shape)}), b.shape_of(x))};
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

}  // namespace

std::span<const Row> normalization_rows() {
  static constexpr std::array kRows{
      Row{"BatchNormalization", {1}, batch_normalization, "ScaleShift"},
      Row{"GroupNormalization", {18}, group_normalization, "Reshape, MVN, ScaleShift"},
      Row{"InstanceNormalization", {1}, instance_normalization, "MVN, ScaleShift"},
      Row{"LpNormalization", {1}, lp_normalization, "Reduce, Eltwise"},
      Row{"LRN", {1}, lrn, "Norm"},
      Row{"MeanVarianceNormalization", {1}, mean_variance_normalization, "MVN"},
      Row{"Softmax", {1, 12}, flattening_softmax<false>, "Reshape, SoftMax"},
      Row{"Softmax", {13}, softmax<false>, "SoftMax"},
      Row{"LogSoftmax", {1, 12}, flattening_softmax<true>, "Reshape, SoftMax"},
      Row{"LogSoftmax", {13}, softmax<true>, "SoftMax"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
