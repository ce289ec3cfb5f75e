#include "mapping/ops/descent.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mapping/bodies.hpp"

// Every test is brought into one form, `value <= threshold`, on a feature or on its negative. NaN fails it, so the
// choice between the two decides where a missing value goes. A level then takes four Gathers and little arithmetic.
namespace onnx2ir::mapping {
namespace {

using Test = Forest::Test;

/// A test that nothing passes.
constexpr double kNever = std::numeric_limits<double>::quiet_NaN();
/// Deeper trees take a Loop.
constexpr std::int64_t kMostUnrolledLevels = 64;

struct Fork {
  /// Twice the feature's number, and one more for its negative.
  std::int64_t column = 0;
  double threshold = kNever;
  /// The forks that come next if the test fails, and if it holds. A leaf has none.
  Ints next;
};

/// The largest number below the threshold. OpenVINO would flush a subnormal one to 0.
template <class Float>
double just_below(double threshold) {
  const auto bound = static_cast<Float>(threshold);
  if (bound == -std::numeric_limits<Float>::infinity()) return kNever;
  return bound == 0 ? -std::numeric_limits<float>::min()
                    : std::nextafter(bound, -std::numeric_limits<Float>::infinity());
}

Fork fork_at(const Forest::Node& node, ElementType element, Test test, Ints next) {
  const auto below = element == ElementType::f64 ? just_below<double> : just_below<float>;
  const bool is_upward = test == Test::greater || test == Test::greater_equal;
  const double bound = is_upward ? -node.threshold : node.threshold;
  const bool is_strict = test == Test::less || test == Test::greater;
  return {2 * node.feature + (is_upward ? 1 : 0), is_strict ? below(bound) : bound, std::move(next)};
}

/// The first forks stand for the forest's nodes, in their order.
std::vector<Fork> forks_of(const Forest& forest, Value x) {
  std::vector<Fork> forks(forest.nodes.size());
  for (std::size_t place = 0; place < forest.nodes.size(); ++place) {
    const Forest::Node& node = forest.nodes[place];
    if (node.test == Test::leaf) continue;
    require(node.feature >= 0 && (!x.dim(1).is_static() || node.feature < x.dim(1).value()),
            "the input has no feature {}", node.feature);
    const auto fork = [&](Test test, std::int64_t passing, std::int64_t others) {
      return fork_at(node, x.element(), test, {others, passing});
    };
    if (node.test != Test::equal && node.test != Test::not_equal) {
      constexpr std::array kOpposites{Test::greater, Test::greater_equal, Test::less, Test::less_equal};
      forks[place] = node.missing_is_true
                         ? fork(kOpposites.at(static_cast<std::size_t>(node.test)), node.if_false, node.if_true)
                         : fork(node.test, node.if_true, node.if_false);
      continue;
    }
    const std::int64_t if_equal = node.test == Test::equal ? node.if_true : node.if_false;
    const std::int64_t if_unequal = node.test == Test::equal ? node.if_false : node.if_true;
    const bool is_missing_equal = node.test == Test::equal && node.missing_is_true;
    const std::int64_t second = std::ssize(forks);
    forks[place] = is_missing_equal ? fork(Test::less, if_unequal, second) : fork(Test::less_equal, second, if_unequal);
    forks.push_back(is_missing_equal ? fork(Test::greater, if_unequal, if_equal)
                                     : fork(Test::greater_equal, if_equal, if_unequal));
  }
  return forks;
}

/// The most tests on any way to a leaf.
std::int64_t depth_of(const std::vector<Fork>& forks) {
  Ints parents(forks.size());
  for (const Fork& fork : forks) {
    for (const std::int64_t child : fork.next) ++parents[child];
  }
  Ints level = index_range(0, forks.size());
  std::erase_if(level, [&parents](std::int64_t place) { return parents[place] > 0; });
  std::int64_t depth = -1;
  for (; !level.empty(); ++depth) {
    for (const std::int64_t place : std::exchange(level, {})) {
      for (const std::int64_t child : forks[place].next) {
        if (--parents[child] == 0) level.push_back(child);
      }
    }
  }
  require(std::ranges::count(parents, 0) == std::ssize(parents), "a tree has a cycle");
  return depth;
}

Value index_list(Builder& b, const Ints& values) {
  return b.constant(Tensor::from_ints(ElementType::i32, {std::ssize(values)}, values));
}

}  // namespace

Descent descend(Builder& b, const Forest& forest, Value x) {
  const std::vector<Fork> forks = forks_of(forest, x);
  const std::int64_t depth = depth_of(forks);

  // The roots come first. Each fork then has two neighbouring slots for what comes next, and a leaf leads to itself.
  Ints slots = forest.roots;
  Ints first_slots(forks.size());
  for (std::size_t place = 0; place < forks.size(); ++place) {
    first_slots[place] = std::ssize(slots);
    slots.insert(slots.end(), forks[place].next.begin(), forks[place].next.end());
  }
  // OpenVINO may add integers as floats.
  require(slots.size() <= 1U << 24U, "{} nodes are too many", forest.nodes.size());
  Ints columns;
  Ints successors;
  std::vector<double> thresholds;
  for (std::int64_t& place : slots) {
    successors.push_back(forks[place].next.empty() ? std::ssize(columns) : first_slots[place]);
    columns.push_back(forks[place].column);
    thresholds.push_back(forks[place].threshold);
    if (place >= std::ssize(forest.nodes)) place = -1;
  }

  // [features * 2 * N], so that the samples of one column are neighbours.
  const Value by_feature = b.unsqueeze(b.swap_axes(x, 0, 1), {1});
  const Value values = b.reshape(b.concat({by_feature, b.mul(by_feature, -1)}, 1), Ints{-1});
  const Values tables{values,
                      b.cast(b.dim(x, 0), ElementType::i32),
                      b.cast(b.iota(b.dim(x, 0)), ElementType::i32),
                      index_list(b, columns),
                      b.constant(Tensor::from_doubles(x.element(), {std::ssize(thresholds)}, thresholds)),
                      index_list(b, successors)};
  const auto step = [](Builder& body, Value at, const Values& known) {
    const Value value = body.gather(known[0], body.add(body.mul(body.gather(known[3], at), known[1]), known[2]));
    const Value passes = body.eltwise(Eltwise::Operation::less_equal, value, body.gather(known[4], at));
    return body.add(body.gather(known[5], at), body.cast(passes, ElementType::i32));
  };

  Value at = b.unsqueeze(index_list(b, index_range(0, forest.roots.size())), {1});
  if (depth == 0 || depth > kMostUnrolledLevels) at = b.broadcast(at, b.dim(x, 0));
  if (depth > kMostUnrolledLevels) {
    const auto body = [&step](Builder& inner, Value /*level*/, const Values& states, const Values& known) {
      return LoopStep{{step(inner, states[0], known)}};
    };
    return {emit_loop(b, {b.scalar(ElementType::i64, static_cast<double>(depth)), {}, {at}, tables}, body).front(),
            slots};
  }
  for (std::int64_t level = 0; level < depth; ++level) at = step(b, at, tables);
  return {at, slots};
}

}  // namespace onnx2ir::mapping
