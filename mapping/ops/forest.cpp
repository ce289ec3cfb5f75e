#include "mapping/ops/forest.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "ir/layers/indexing.hpp"
#include "mapping/bodies.hpp"

namespace onnx2ir::mapping {
namespace {

using Test = Forest::Test;

/// Every leaf gets a weight for every target.
constexpr std::int64_t kMostWeights = std::int64_t{1} << 27;
/// A feature is below the threshold, equal to it, above it, or missing.
constexpr std::int64_t kOutcomes = 4;

template <class List>
List with_count(List list, std::string_view name, std::size_t count) {
  require(list.size() == count, "attribute {} has {} values, but needs {}", quote(name), list.size(), count);
  return list;
}

Ints column(const OnnxNode& node, const std::string& name, std::size_t count) {
  return with_count(node.required<Ints>(name), name, count);
}

Ints missing_is_true(const OnnxNode& node, std::size_t count) {
  const std::string name = "nodes_missing_value_tracks_true";
  return node.attribute(name, Ints()).empty() ? Ints(count) : column(node, name, count);
}

Test test_named(const std::string& name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF"});
  const auto* found = std::ranges::find(kNames, name);
  require(found != kNames.end(), "mode {} is not supported", quote(name));
  return static_cast<Test>(found - kNames.begin());
}

/// Turns a test for equality into one for being among the values up to the next NaN, by chaining a test for each.
void chain_members(std::vector<Forest::Node>& nodes, std::size_t place, std::span<const double>& members) {
  const auto count =
      static_cast<std::size_t>(std::ranges::find_if(members, [](double x) { return std::isnan(x); }) - members.begin());
  require(count > 0, "attribute 'membership_values' lacks a set");
  nodes[place].threshold = members.front();
  for (const double member : members.subspan(1, count - 1)) {
    Forest::Node next = nodes[place];
    next.threshold = member;
    nodes[place].if_false = std::ssize(nodes);
    nodes.push_back(next);
  }
  members = members.subspan(std::min(count + 1, members.size()));
}

/// The most tests on any way to a leaf. Throws if a way never ends.
std::int64_t depth_of(const std::vector<Forest::Node>& nodes) {
  const auto children = [&nodes](std::int64_t place) {
    return nodes[place].test == Test::leaf ? Ints() : Ints{nodes[place].if_true, nodes[place].if_false};
  };
  Ints parents(nodes.size());
  Ints level = index_range(0, nodes.size());
  for (const std::int64_t place : level) {
    for (const std::int64_t child : children(place)) ++parents[child];
  }
  std::erase_if(level, [&parents](std::int64_t place) { return parents[place] > 0; });
  std::int64_t depth = -1;
  for (; !level.empty(); ++depth) {
    for (const std::int64_t place : std::exchange(level, {})) {
      for (const std::int64_t child : children(place)) {
        if (--parents[child] == 0) level.push_back(child);
      }
    }
  }
  require(std::ranges::count(parents, 0) == std::ssize(parents), "a tree has a cycle");
  return depth;
}

/// For each node and outcome, the node that comes next. A leaf leads to itself.
Ints successors(const std::vector<Forest::Node>& nodes) {
  constexpr std::array<std::string_view, 7> kPasses{"yynn", "ynnn", "nyyn", "nnyn", "nynn", "ynyy", "nnnn"};
  Ints table;
  for (std::int64_t place = 0; place < std::ssize(nodes); ++place) {
    const Forest::Node& node = nodes[place];
    for (std::size_t outcome = 0; outcome < kOutcomes; ++outcome) {
      const bool passes = kPasses.at(static_cast<std::size_t>(node.test))[outcome] == 'y' ||
                          (outcome == kOutcomes - 1 && node.missing_is_true);
      const std::int64_t child = passes ? node.if_true : node.if_false;
      table.push_back(node.test == Test::leaf ? place : child);
    }
  }
  return table;
}

Value index_list(Builder& b, const Ints& values) {
  return b.constant(Tensor::from_ints(ElementType::i32, {std::ssize(values)}, values));
}

/// The leaf that each sample reaches in each tree, [N, trees]. All go down one level at a time.
Value leaves_reached(Builder& b, const Forest& forest, Value x) {
  // OpenVINO may add and multiply integers as floats.
  require(std::ssize(forest.nodes) * kOutcomes <= 1 << 24, "{} nodes are too many", forest.nodes.size());
  Ints features;
  std::vector<double> thresholds;
  for (const Forest::Node& node : forest.nodes) {
    features.push_back(node.test == Test::leaf ? 0 : node.feature);
    thresholds.push_back(node.threshold);
    require(features.back() >= 0 && (!x.dim(1).is_static() || features.back() < x.dim(1).value()),
            "the input has no feature {}", node.feature);
  }
  const Value roots = b.broadcast(index_list(b, forest.roots), b.concat({b.dim(x, 0), b.list({1})}));
  const LoopOperands operands{b.scalar(ElementType::i64, static_cast<double>(depth_of(forest.nodes))),
                              {},
                              {roots},
                              {x, index_list(b, features), index_list(b, successors(forest.nodes)),
                               b.constant(Tensor::from_doubles(x.element(), {std::ssize(thresholds)}, thresholds))}};
  const auto descend = [](Builder& body, Value /*step*/, const Values& states, const Values& tables) {
    const Value feature = body.emit(GatherElements{1}, {tables[0], body.gather(tables[1], states[0])});
    const Value threshold = body.gather(tables[3], states[0]);
    const Value if_not_below = body.select(body.equal(feature, threshold), body.scalar(ElementType::i32, 1), 2);
    const Value if_present = body.select(body.less(feature, threshold), 0, if_not_below);
    const Value outcome = body.select(body.apply(Activation::Function::is_nan, feature), 3, if_present);
    return LoopStep{{body.gather(tables[2], body.add(body.mul(states[0], kOutcomes), outcome))}};
  };
  return emit_loop(b, operands, descend).front();
}

/// [nodes, targets], with `absent` where a node has no weight.
Tensor weight_table(const Forest& forest, ElementType element, double absent) {
  const std::int64_t size = checked_multiply(std::ssize(forest.nodes), forest.target_count);
  require(forest.target_count > 0 && size <= kMostWeights, "{} targets are not supported", forest.target_count);
  std::vector<double> table(size, absent);
  for (const auto& [node, target, value] : forest.weights) {
    require(target >= 0 && target < forest.target_count, "there is no target {}", target);
    double& entry = table[node * forest.target_count + target];
    switch (forest.aggregate) {
      case Forest::Aggregate::min: entry = std::min(entry, value); break;
      case Forest::Aggregate::max: entry = std::max(entry, value); break;
      default: entry += value;
    }
  }
  return Tensor::from_doubles(element, {std::ssize(forest.nodes), forest.target_count}, table);
}

}  // namespace

std::vector<double> read_numbers(const OnnxNode& node, const std::string& name) {
  if (const auto* tensor = node.find<Tensor>(name + "_as_tensor")) return tensor->to_doubles();
  const auto list = node.attribute(name, std::vector<float>());
  return {list.begin(), list.end()};
}

Forest Forest::read_listed(const OnnxNode& node, const std::string& prefix) {
  const Ints& trees = node.required<Ints>("nodes_treeids");
  const std::size_t count = trees.size();
  const Ints ids = column(node, "nodes_nodeids", count);
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> places;
  for (std::size_t at = 0; at < count; ++at) places.try_emplace({trees[at], ids[at]}, at);
  const auto place_of = [&places](std::int64_t tree, std::int64_t id) {
    const auto found = places.find({tree, id});
    require(found != places.end(), "tree {} has no node {}", tree, id);
    return found->second;
  };

  const auto modes = with_count(node.required<std::vector<std::string>>("nodes_modes"), "nodes_modes", count);
  const auto thresholds = with_count(read_numbers(node, "nodes_values"), "nodes_values", count);
  const Ints features = column(node, "nodes_featureids", count);
  const Ints if_true = column(node, "nodes_truenodeids", count);
  const Ints if_false = column(node, "nodes_falsenodeids", count);
  const Ints missing = missing_is_true(node, count);
  read_numbers(node, "nodes_hitrates");
  Forest forest;
  for (std::size_t at = 0; at < count; ++at) {
    if (at == 0 || trees[at] != trees[at - 1]) forest.roots.push_back(std::ssize(forest.nodes));
    const Test test = test_named(modes[at]);
    forest.nodes.push_back(test == Test::leaf
                               ? Node()
                               : Node{test, features[at], thresholds[at], place_of(trees[at], if_true[at]),
                                      place_of(trees[at], if_false[at]), missing[at] != 0});
  }

  const std::vector<double> values = read_numbers(node, prefix + "_weights");
  const Ints leaf_trees = column(node, prefix + "_treeids", values.size());
  const Ints leaves = column(node, prefix + "_nodeids", values.size());
  const Ints targets = column(node, prefix + "_ids", values.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    forest.weights.push_back({place_of(leaf_trees[at], leaves[at]), targets[at], values[at]});
  }
  return forest;
}

Forest Forest::read_indexed(const OnnxNode& node) {
  constexpr std::int64_t kMember = 6;
  const Ints modes = node.required<Tensor>("nodes_modes").to_ints();
  const std::size_t count = modes.size();
  const auto thresholds = with_count(node.required<Tensor>("nodes_splits").to_doubles(), "nodes_splits", count);
  const std::vector<double> values = node.required<Tensor>("leaf_weights").to_doubles();
  const Ints targets = column(node, "leaf_targetids", values.size());
  // The leaves go after the inner nodes.
  const auto place_of = [&](std::int64_t index, bool is_leaf) {
    require(index >= 0 && index < (is_leaf ? std::ssize(values) : std::ssize(modes)), "there is no node or leaf {}",
            index);
    return is_leaf ? std::ssize(modes) + index : index;
  };
  const auto children = [&](const std::string& side) {
    Ints places = column(node, "nodes_" + side + "nodeids", count);
    const Ints are_leaves = column(node, "nodes_" + side + "leafs", count);
    for (std::size_t at = 0; at < count; ++at) places[at] = place_of(places[at], are_leaves[at] != 0);
    return places;
  };
  const Ints features = column(node, "nodes_featureids", count);
  const Ints if_true = children("true");
  const Ints if_false = children("false");
  const Ints missing = missing_is_true(node, count);
  const std::vector<double> all_members = node.attribute("membership_values", Tensor::list({})).to_doubles();
  const std::int64_t aggregate = node.integer("aggregate_function", 1);
  require(aggregate >= 0 && aggregate <= 3, "aggregate_function {} is not supported", aggregate);
  node.ignore("nodes_hitrates");

  Forest forest{std::vector<Node>(count + values.size()),
                {},
                {},
                node.required<std::int64_t>("n_targets"),
                static_cast<Aggregate>(aggregate)};
  std::span members(all_members);
  for (std::size_t at = 0; at < count; ++at) {
    require(modes[at] >= 0 && modes[at] <= kMember, "mode {} is not supported", modes[at]);
    const Test test = modes[at] == kMember ? Test::equal : static_cast<Test>(modes[at]);
    forest.nodes[at] = {test, features[at], thresholds[at], if_true[at], if_false[at], missing[at] != 0};
    if (modes[at] == kMember) chain_members(forest.nodes, at, members);
  }
  for (std::int64_t at = 0; at < std::ssize(values); ++at)
    forest.weights.push_back({place_of(at, true), targets[at], values[at]});
  for (const std::int64_t root : node.required<Ints>("tree_roots")) forest.roots.push_back(place_of(root, false));
  return forest;
}

Value Forest::emit(Builder& b, Value x) const {
  require(!roots.empty(), "there are no trees");
  const Value leaves = leaves_reached(b, *this, x);
  const auto combined = [&](Reduce::Operation operation, double absent) {
    return b.reduce(operation, b.gather(b.constant(weight_table(*this, x.element(), absent)), leaves), {1}, false);
  };
  if (aggregate == Aggregate::sum) return combined(Reduce::Operation::sum, 0);
  if (aggregate == Aggregate::average) return combined(Reduce::Operation::mean, 0);
  const bool is_min = aggregate == Aggregate::min;
  const double absent = is_min ? highest_value(ElementType::f32) : lowest_value(ElementType::f32);
  const Value extreme = combined(is_min ? Reduce::Operation::min : Reduce::Operation::max, absent);
  return b.select(b.equal(extreme, absent), 0, extreme);
}

}  // namespace onnx2ir::mapping
