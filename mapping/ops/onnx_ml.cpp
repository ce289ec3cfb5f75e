// The operators of ai.onnx.ml that need nothing but tensors of numbers.

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/layers/normalization.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/forest.hpp"
#include "mapping/ops/onnx_ml.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;

Values scaler(Builder& b, const OnnxNode& node) {
  b.keep_precision();
  Value x = b.cast(node.input(0), node.input(0).element() == f64 ? f64 : f32);
  if (const auto offset = read_numbers(node, "offset"); !offset.empty()) x = b.sub(x, numbers(b, offset, x.element()));
  if (const auto scale = read_numbers(node, "scale"); !scale.empty()) x = b.mul(x, numbers(b, scale, x.element()));
  return {b.cast(x, f32)};
}

Values binarizer(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const float threshold = node.number("threshold", 0);
  return {b.cast(b.less(is_float(x.element()) ? threshold : std::floor(threshold), x), x.element())};
}

Values normalizer(Builder& b, const OnnxNode& node) {
  using enum Reduce::Operation;
  const Value x = b.cast(node.input(0), f32);
  const Value norm = b.reduce(node.choice<Reduce::Operation>("norm", {{"MAX", max}, {"L1", l1}, {"L2", l2}}), x, {-1});
  return {b.div(x, b.select(b.equal(norm, 0), 1, norm))};
}

Values imputer(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  const float unwanted = node.number("replaced_value_float", 0);
  const Value unwanted_integer = b.list({node.integer("replaced_value_int64", 0)});
  if (!is_float(x.element())) {
    const Value values = b.cast(b.list(node.required<Ints>("imputed_value_int64s")), x.element());
    return {b.select(b.equal(x, b.cast(unwanted_integer, x.element())), values, x)};
  }
  const Value is_unwanted = std::isnan(unwanted) ? b.apply(Activation::Function::is_nan, x) : b.equal(x, unwanted);
  return {b.select(is_unwanted, numbers(b, read_numbers(node, "imputed_value_floats"), x.element()), x)};
}

Values array_feature_extractor(Builder& b, const OnnxNode& node) {
  const Value x = node.input(0);
  return {b.gather(x.rank() == 1 ? b.unsqueeze(x, {0}) : x, b.reshape(node.input(1), Ints{-1}), -1)};
}

/// With the attribute's values added, one for each column, if it has any.
Value shifted(Builder& b, const OnnxNode& node, Value scores, const std::string& name) {
  const std::vector<double> values = read_numbers(node, name);
  require(values.empty() || scores.dim(1) == std::ssize(values), "attribute {} has {} values, but needs {}",
          quote(name), values.size(), scores.dim(1));
  return values.empty() ? scores : b.add(scores, numbers(b, values, scores.element()));
}

Value linear_scores(Builder& b, const OnnxNode& node, std::int64_t count) {
  const Value weights = b.reshape(numbers(b, read_numbers(node, "coefficients")), {count, -1});
  return shifted(b, node, b.matmul(b.cast(samples(b, node), f32), weights, false, true), "intercepts");
}

/// If `is_candidate` is given, only those classes can win.
Values classified(Builder& b, const OnnxNode& node, const Ints& labels, Value scores, Value is_candidate = {}) {
  const Value eligible = is_candidate ? b.select(is_candidate, scores, lowest_value(f32)) : scores;
  const Value best = b.squeeze(b.emit(ArgMax{1}, {eligible}), {1});
  return {b.gather(b.list(labels), best), transformed(b, scores, read_transform(node))};
}

Values linear_regressor(Builder& b, const OnnxNode& node) {
  return {transformed(b, linear_scores(b, node, node.integer("targets", 1)), read_transform(node))};
}

Values linear_classifier(Builder& b, const OnnxNode& node) {
  const Ints labels = read_labels(node, "classlabels_ints");
  node.ignore("multi_class");  // It tells only how the model was trained.
  return classified(b, node, labels, linear_scores(b, node, std::ssize(labels)));
}

Value forest_scores(Builder& b, const OnnxNode& node, const Forest& forest) {
  return b.cast(shifted(b, node, forest.emit(b, samples(b, node)), "base_values"), f32);
}

Values tree_regressor(Builder& b, const OnnxNode& node) {
  using enum Forest::Aggregate;
  Forest forest = Forest::read_listed(node, "target");
  forest.target_count = node.required<std::int64_t>("n_targets");
  forest.aggregate = node.choice<Forest::Aggregate>("aggregate_function",
                                                    {{"SUM", sum}, {"AVERAGE", average}, {"MIN", min}, {"MAX", max}});
  return {transformed(b, forest_scores(b, node, forest), read_transform(node))};
}

/// Exporters give two classes one score, the second's. ONNX Runtime takes it for a probability if no weight is
/// negative, and otherwise for a margin.
Values binary_tree_classifier(Builder& b, const OnnxNode& node, const Ints& labels, const Forest& forest) {
  const bool is_probability = std::ranges::all_of(forest.weights, [](const Forest::Weight& w) { return w.value >= 0; });
  const bool has_one_score =
      std::ranges::count(forest.weights, 0, &Forest::Weight::target) == std::ssize(forest.weights);
  const Transform transform = read_transform(node);
  require(has_one_score && (transform == Transform::none || (transform == Transform::logistic && !is_probability)),
          "runtimes disagree about two classes with these weights and this post_transform");
  const Value score = forest_scores(b, node, forest);
  return classified(b, node, labels, b.concat({b.sub(is_probability ? 1 : 0, score), score}, 1));
}

Values tree_classifier(Builder& b, const OnnxNode& node) {
  const Ints labels = read_labels(node, "classlabels_int64s");
  Forest forest = Forest::read_listed(node, "class");
  if (labels.size() == 2) return binary_tree_classifier(b, node, labels, forest);
  forest.target_count = std::ssize(labels);
  const Value scores = forest_scores(b, node, forest);
  if (!read_numbers(node, "base_values").empty() || !forest.may_leave_target_unscored())
    return classified(b, node, labels, scores);
  // In ONNX Runtime, a class that no leaf has scored cannot win.
  for (Forest::Weight& weight : forest.weights) weight.value = 1;
  return classified(b, node, labels, scores, b.less(0, forest.emit(b, samples(b, node))));
}

Values tree_ensemble(Builder& b, const OnnxNode& node) {
  const std::int64_t transform = node.integer("post_transform", 0);
  require(transform >= 0 && transform <= 2, "post_transform {} is not supported", transform);
  const Value scores = Forest::read_indexed(node).emit(b, samples(b, node));
  return {b.cast(transformed(b, scores, static_cast<Transform>(transform)), node.input(0).element())};
}

}  // namespace

std::span<const Row> onnx_ml_rows() {
  static constexpr std::array kRows{
      Row{"ai.onnx.ml.ArrayFeatureExtractor", {1}, array_feature_extractor, "Gather"},
      Row{"ai.onnx.ml.Binarizer", {1}, binarizer, "Eltwise, Cast"},
      Row{"ai.onnx.ml.Imputer", {1}, imputer, "Select"},
      Row{"ai.onnx.ml.LinearClassifier", {1}, linear_classifier, "MatMul, ArgMax"},
      Row{"ai.onnx.ml.LinearRegressor", {1}, linear_regressor, "MatMul"},
      Row{"ai.onnx.ml.Normalizer", {1}, normalizer, "Reduce, Eltwise"},
      Row{"ai.onnx.ml.Scaler", {1}, scaler, "Eltwise"},
      Row{"ai.onnx.ml.TreeEnsemble", {5}, tree_ensemble, "Gather, Eltwise"},
      Row{"ai.onnx.ml.TreeEnsembleClassifier", {1}, tree_classifier, "Gather, Eltwise, ArgMax"},
      Row{"ai.onnx.ml.TreeEnsembleRegressor", {1}, tree_regressor, "Gather, Eltwise"},
  };
  return kRows;
}

Value numbers(Builder& b, const std::vector<double>& values, ElementType element) {
  return b.constant(Tensor::from_doubles(element, {std::ssize(values)}, values));
}

Value samples(Builder& b, const OnnxNode& node) {
  // Features may have any scale, so sums of them need all their digits.
  b.keep_precision();
  const Value x = b.cast(node.input(0), node.input(0).element() == f64 ? f64 : f32);
  require(x.rank() == 1 || x.rank() == 2, "the input has shape {}, but needs one or two axes", x.shape());
  return x.rank() == 1 ? b.unsqueeze(x, {0}) : x;
}

Value transformed(Builder& b, Value scores, Transform transform) {
  if (transform == Transform::none) return scores;
  require(scores.dim(1) != 1, "runtimes disagree about the post_transform of a single score");
  return transform == Transform::softmax ? b.emit(SoftMax{1}, {scores})
                                         : b.apply(Activation::Function::sigmoid, scores);
}

Transform read_transform(const OnnxNode& node) {
  using enum Transform;
  return node.choice<Transform>("post_transform", {{"NONE", none}, {"SOFTMAX", softmax}, {"LOGISTIC", logistic}});
}

Ints read_labels(const OnnxNode& node, std::string_view name) {
  if (!node.attribute("classlabels_strings", std::vector<std::string>()).empty()) {
    throw Error("the labels are strings that go on into other nodes", "train or export with integer labels");
  }
  return node.required<Ints>(name);
}

}  // namespace onnx2ir::mapping
