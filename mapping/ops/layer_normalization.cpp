// The normalisations of transformers, over the last axes, and ONNX Runtime's fusions of them.

#include <array>

#include "frontends/onnx/data_types.hpp"
#include "ir/layers/normalization.hpp"
#include "mapping/apply.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/quantization.hpp"

namespace onnx2ir::mapping {
namespace {

constexpr float kMicrosoftEpsilon = 1e-12F;

/// The statistics of x over its last axes, worked out in at least single precision.
class Normalizer {
 public:
  Normalizer(Builder& b, Value x, std::size_t first_axis, float epsilon)
      : b_(b),
        element_(x.element()),
        x_(b.cast(x, element_ == ElementType::f64 ? element_ : ElementType::f32)),
        axes_(index_range(first_axis, x.rank())),
        epsilon_(epsilon) {
    require(is_float(element_), "is not defined on {}", element_);
  }

  Value standardized() const { return b_.cast(b_.emit(Mvn{axes_, epsilon_}, {x_}), element_); }
  /// Spelled as OpenVINO's own RMS fusion expects it.
  Value over_root_mean_square() const { return b_.cast(b_.mul(x_, inverse_root_mean_square()), element_); }

  Value mean() const { return average(x_); }
  Value inverse_deviation() const { return inverse_root_mean_square(b_.sub(x_, mean())); }
  Value inverse_root_mean_square() const { return inverse_root_mean_square(x_); }

 private:
  Value average(Value x) const { return b_.reduce(Reduce::Operation::mean, x, axes_); }
  Value inverse_root_mean_square(Value x) const { return b_.pow(b_.sqrt(b_.add(average(b_.pow(x, 2)), epsilon_)), -1); }

  Builder& b_;
  ElementType element_;
  Value x_;
  Ints axes_;
  float epsilon_;
};

/// The result has the scale's type. `shift` may be null.
Value scale_and_shift(Builder& b, Value x, Value scale, Value shift = {}) {
  const Value scaled = b.mul(b.cast(x, scale.element()), scale);
  return shift ? b.add(scaled, shift) : scaled;
}

Normalizer read_normalizer(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b, x, node.axis(-1, x.rank()), node.number("epsilon", 1e-5F)};
}

ElementType statistics_type(const OnnxNode& node) { return frontend::element_type(node.integer("stash_type", 1)); }

Values layer_normalization(Builder& b, const OnnxNode& node) {
  const Normalizer x = read_normalizer(b, node);
  const ElementType statistics = statistics_type(node);
  return {scale_and_shift(b, x.standardized(), node.input(1), node.optional_input(2)),
          node.has_output(1) ? b.cast(x.mean(), statistics) : Value(),
          node.has_output(2) ? b.cast(x.inverse_deviation(), statistics) : Value()};
}

Values rms_normalization(Builder& b, const OnnxNode& node) {
  const Normalizer x = read_normalizer(b, node);
  const ElementType statistics = statistics_type(node);
  return {scale_and_shift(b, x.over_root_mean_square(), node.input(1)),
          node.has_output(1) ? b.cast(x.inverse_root_mean_square(), statistics) : Value()};
}

Normalizer over_features(Builder& b, const OnnxNode& node, Value x) {
  return {b, x, normalize_axis(-1, x.rank()), node.number("epsilon", kMicrosoftEpsilon)};
}

Value skip_sum(Builder& b, const OnnxNode& node, Value bias) {
  return b.add(bias ? b.add(node.input(0), bias) : node.input(0), node.input(1));
}

// The second and third outputs of the Skip forms are for training, and ONNX Runtime does not fill them.

Values skip_layer_normalization(Builder& b, const OnnxNode& node) {
  const Value sum = skip_sum(b, node, node.optional_input(4));
  const Value standardized = over_features(b, node, sum).standardized();
  return {scale_and_shift(b, standardized, node.input(2), node.optional_input(3)), {}, {}, sum};
}

Values skip_rms_normalization(Builder& b, const OnnxNode& node) {
  const Value sum = skip_sum(b, node, node.optional_input(3));
  return {scale_and_shift(b, over_features(b, node, sum).over_root_mean_square(), node.input(2)), {}, {}, sum};
}

/// BERT's embeddings of words, positions and segments. The second output counts each row's real tokens.
Values embed_layer_normalization(Builder& b, const OnnxNode& node) {
  const Value words = node.input(0);
  const Value given_positions = node.optional_input(8);
  const Value positions = given_positions ? given_positions : b.iota(b.dim(words, 1));
  Value sum = b.add(b.gather(node.input(2), words), b.gather(node.input(3), positions));
  if (const Value segments = node.optional_input(1)) sum = b.add(sum, b.gather(node.input(4), segments));
  node.ignore("mask_index_type");  // It only tells whether the second output is there.
  const Value mask = node.optional_input(7);
  const Value lengths = mask ? b.reduce(Reduce::Operation::sum, b.cast(b.equal(mask, 1), ElementType::i32), {1}, false)
                             : b.filled(ElementType::i32, 0, b.dim(words, 0));
  return {scale_and_shift(b, over_features(b, node, sum).standardized(), node.input(5), node.input(6)), lengths, sum};
}

/// The same with the three tables, the scale and the shift as levels.
Values quantized_embed_layer_normalization(Builder& b, const OnnxNode& node) {
  Values inputs{node.input(0), node.optional_input(1)};
  for (std::size_t index = 2; index <= 6; ++index) {
    const Value levels = node.optional_input(index);
    inputs.push_back(levels ? dequantize(b, levels, {node.input(index + 6), node.input(index + 11)}, 0) : levels);
  }
  inputs.push_back(node.optional_input(7));
  return apply_operator(b, "com.microsoft.EmbedLayerNormalization", inputs, attributes_of(node), 2);
}

}  // namespace

std::span<const Row> layer_normalization_rows() {
  static constexpr std::array kRows{
      // ONNX Runtime put these two into the default domain before ONNX had them.
      Row{"LayerNormalization", {1}, layer_normalization, "MVN, Eltwise"},
      Row{"SimplifiedLayerNormalization", {1}, rms_normalization, "Reduce, Eltwise"},
      Row{"RMSNormalization", {23}, rms_normalization, "Reduce, Eltwise"},
      Row{"com.microsoft.EmbedLayerNormalization", {1}, embed_layer_normalization, "Gather, MVN, Eltwise"},
      Row{"com.microsoft.SimplifiedLayerNormalization", {1}, rms_normalization, "Reduce, Eltwise"},
      Row{"com.microsoft.SkipLayerNormalization", {1}, skip_layer_normalization, "MVN, Eltwise"},
      Row{"com.microsoft.SkipSimplifiedLayerNormalization", {1}, skip_rms_normalization, "Reduce, Eltwise"},
      Row{"com.microsoft.QEmbedLayerNormalization",
          {1},
          quantized_embed_layer_normalization,
          "Dequantize, Gather, MVN"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
