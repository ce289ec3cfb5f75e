// Support vector machines, as libsvm computes them.
#include "mapping/bodies.hpp"
#include "mapping/ops/families.hpp"
#include "mapping/ops/matrix.hpp"
#include "mapping/ops/onnx_ml.hpp"

namespace onnx2ir::mapping {
namespace {

using enum ElementType;
using Function = Activation::Function;
using Floats = std::vector<float>;

/// For each sample, the squared distances to the vectors.
Value distances_to(Builder& b, Value x, const Tensor& vectors, float gamma) {
  // Beyond this, the digits that a matrix product loses would show.
  constexpr double kLargestExponent = 1000;
  const auto [low, high] = vectors.extremes();
  if (gamma * (high - low) * (high - low) * static_cast<double>(vectors.shape()[1]) < kLargestExponent) {
    return squared_distances(b, x, b.constant(vectors));
  }
  const Value differences = b.sub(b.unsqueeze(x, {1}), b.constant(vectors));
  return b.reduce(Reduce::Operation::sum, b.mul(differences, differences), {2}, false);
}

/// [N, count].
Value kernel_values(Builder& b, const OnnxNode& node, std::int64_t count) {
  const auto& flat = node.required<Floats>("support_vectors");
  const Tensor vectors = Tensor::of({count, std::ssize(flat) / count}, flat);
  Floats parameters = node.attribute("kernel_params", Floats());
  parameters.resize(3);
  const float gamma = parameters[0];
  const Value x = b.cast(samples(b, node), f32);
  enum class Kernel : std::uint8_t { linear, polynomial, radial, sigmoid };
  const auto kernel = node.choice<Kernel>("kernel_type", {{"LINEAR", Kernel::linear},
                                                          {"POLY", Kernel::polynomial},
                                                          {"RBF", Kernel::radial},
                                                          {"SIGMOID", Kernel::sigmoid}});
  if (kernel == Kernel::radial) return b.apply(Function::exp, b.mul(distances_to(b, x, vectors, gamma), -gamma));
  const Value products = b.matmul(x, b.constant(vectors), false, true);
  if (kernel == Kernel::linear) return products;
  const Value shifted = b.add(b.mul(products, gamma), parameters[1]);
  return kernel == Kernel::sigmoid ? b.apply(Function::tanh, shifted) : b.pow(shifted, parameters[2]);
}

/// Without support vectors, the coefficients are `count` rows of weights, and all share one offset.
Value hyperplane_scores(Builder& b, const OnnxNode& node, std::int64_t count) {
  for (const char* name : {"kernel_type", "kernel_params", "support_vectors", "prob_a", "prob_b"}) node.ignore(name);
  const Value weights = b.reshape(b.floats(node.required<Floats>("coefficients")), {count, -1});
  return b.add(b.matmul(b.cast(samples(b, node), f32), weights, false, true),
               b.slice(b.floats(node.required<Floats>("rho")), 0, 0, 1));
}

Values svm_regressor(Builder& b, const OnnxNode& node) {
  require(read_transform(node) == Transform::none, "runtimes disagree about the post_transform of a single score");
  const std::int64_t count = node.integer("n_supports", 0);
  const auto by_kernel = [&] {
    const Value weights = b.unsqueeze(b.floats(node.required<Floats>("coefficients")), {1});
    return b.add(b.matmul(kernel_values(b, node, count), weights), b.floats(node.required<Floats>("rho")));
  };
  const Value score = count > 0 ? by_kernel() : hyperplane_scores(b, node, 1);
  return {node.flag("one_class") ? b.select(b.less(0, score), b.scalar(f32, 1), -1) : score};
}

/// Every two classes have a contest, in this order.
std::vector<std::pair<std::int64_t, std::int64_t>> pairs_of(std::int64_t classes) {
  constexpr std::int64_t kMostClasses = 256;
  require(classes >= 2 && classes <= kMostClasses, "{} classes are not supported", classes);
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
  for (std::int64_t first = 0; first < classes; ++first) {
    for (std::int64_t second = first + 1; second < classes; ++second) pairs.emplace_back(first, second);
  }
  return pairs;
}

/// [N, pairs]: positive where the first class wins. A class's vectors have a coefficient for each other class.
Value contests(Builder& b, const OnnxNode& node, const Ints& counts) {
  require(std::ranges::min(counts) >= 0, "vectors_per_class has a negative count");
  Ints starts{0};
  for (const std::int64_t count : counts) starts.push_back(checked_add(starts.back(), count));
  const std::int64_t total = starts.back();
  const auto& coefficients = node.required<Floats>("coefficients");
  require(total > 0 && std::ssize(coefficients) / total >= std::ssize(counts) - 1, "there are too few coefficients");
  Floats weights;
  for (const auto& [first, second] : pairs_of(std::ssize(counts))) {
    weights.resize(weights.size() + total);
    for (const auto& [own, row] : {std::pair(first, second - 1), std::pair(second, first)}) {
      std::copy_n(coefficients.begin() + row * total + starts[own], counts[own], weights.end() - total + starts[own]);
    }
  }
  const Value sums = b.matmul(kernel_values(b, node, total), b.reshape(b.floats(weights), {-1, total}), false, true);
  return b.add(sums, b.floats(node.required<Floats>("rho")));
}

/// [N, classes, classes]: entry (i, j) is what class i gets from its contest with j, and 0 where they are the same.
Value as_table(Builder& b, Value first_shares, std::int64_t classes) {
  const auto pairs = pairs_of(classes);
  Ints places(classes * classes, 2 * std::ssize(pairs));
  for (std::int64_t index = 0; const auto& [first, second] : pairs) {
    places[first * classes + second] = index;
    places[second * classes + first] = index++ + std::ssize(pairs);
  }
  const Value shares = b.pad(b.concat({first_shares, b.sub(1, first_shares)}, 1), {0, 0}, {0, 1});
  return b.gather(shares, b.constant(Tensor::of({classes, classes}, places)), 1);
}

/// One sweep of Wu, Lin and Weng's second method, for the samples that have not converged. p is [N, 1, classes].
LoopStep couple_once(Builder& b, Value p, Value q) {
  const std::int64_t classes = q.dim(1).value();
  Value qp = b.matmul(p, q);
  Value pqp = b.reduce(Reduce::Operation::sum, b.mul(p, qp), {2});
  const Value error = b.reduce(Reduce::Operation::max, b.apply(Function::abs, b.sub(qp, pqp)), {2});
  const Value is_open = b.eltwise(Eltwise::Operation::greater_equal, error, 0.005F / static_cast<float>(classes));
  Value next = p;
  for (std::int64_t index = 0; index < classes; ++index) {
    const Value row = b.slice(q, 1, index, index + 1);
    const Value own = b.slice(row, 2, index, index + 1);
    const Value pull = b.slice(qp, 2, index, index + 1);
    const Value step = b.div(b.sub(pqp, pull), own);
    const Value total = b.add(step, 1);
    pqp = b.div(b.add(pqp, b.mul(step, b.add(b.mul(step, own), b.mul(pull, 2)))), b.mul(total, total));
    qp = b.div(b.add(qp, b.mul(step, row)), total);
    next = b.div(b.add(next, b.mul(step, b.cast(b.equal(b.list(index_range(0, classes)), index), f32))), total);
  }
  return {{b.select(is_open, next, p)}, {}, b.reduce(Reduce::Operation::logical_or, is_open, {0, 1, 2}, false)};
}

/// The probabilities of the classes that best explain those of their contests.
Value coupled_probabilities(Builder& b, const OnnxNode& node, Value scores, std::int64_t classes) {
  constexpr double kLeast = 1e-7;
  constexpr double kMostSweeps = 100;
  const Value logits =
      b.add(b.mul(scores, b.floats(node.required<Floats>("prob_a"))), b.floats(node.required<Floats>("prob_b")));
  const Value wins =
      as_table(b, b.emit(Clamp{kLeast, 1 - kLeast}, {b.apply(Function::sigmoid, b.mul(logits, -1))}), classes);
  const Value places = b.list(index_range(0, classes));
  const Value q =
      b.select(b.equal(b.unsqueeze(places, {1}), places), b.reduce(Reduce::Operation::sum, b.mul(wins, wins), {1}),
               b.mul(b.mul(wins, b.swap_axes(wins, 1, 2)), -1));
  const Value even =
      b.filled(f32, 1 / static_cast<double>(classes), b.concat({b.dim(scores, 0), b.list({1, classes})}));
  const auto sweep = [](Builder& body, Value /*index*/, const Values& states, const Values& captured) {
    return couple_once(body, states[0], captured[0]);
  };
  return b.squeeze(emit_loop(b, {b.scalar(i64, kMostSweeps), {}, {even}, {q}}, sweep).front(), {1});
}

Values svm_classifier(Builder& b, const OnnxNode& node) {
  const Ints labels = read_labels(node, "classlabels_ints");
  const std::int64_t classes = std::ssize(labels);
  const Ints counts = node.attribute("vectors_per_class", Ints());
  const auto result = [&](Value merits, Value scores) -> Values {
    return {b.gather(b.list(labels), b.squeeze(b.emit(ArgMax{1}, {merits}), {1})),
            transformed(b, scores, read_transform(node))};
  };
  if (std::ranges::count(counts, 0) == std::ssize(counts)) {
    require(classes > 2, "runtimes disagree about two classes without support vectors");
    const Value scores = hyperplane_scores(b, node, classes);
    return result(scores, scores);
  }
  require(counts.size() == labels.size(), "vectors_per_class does not suit {} classes", classes);
  const Value scores = contests(b, node, counts);
  const Value votes =
      b.reduce(Reduce::Operation::sum, as_table(b, b.cast(b.less(0, scores), f32), classes), {2}, false);
  node.ignore("prob_b");
  if (!node.attribute("prob_a", Floats()).empty())
    return result(votes, coupled_probabilities(b, node, scores, classes));
  if (classes > 2) return result(votes, scores);
  require(read_transform(node) == Transform::none, "runtimes disagree about the post_transform of a single score");
  return result(votes, b.concat({b.mul(scores, -1), scores}, 1));
}

}  // namespace

std::span<const Row> svm_rows() {
  static constexpr std::array kRows{
      Row{"ai.onnx.ml.SVMClassifier", {1}, svm_classifier, "MatMul, ArgMax, and a Loop for probabilities"},
      Row{"ai.onnx.ml.SVMRegressor", {1}, svm_regressor, "MatMul, Activation"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
