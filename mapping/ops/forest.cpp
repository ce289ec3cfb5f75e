#include "mapping/ops/forest.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <set>
#include "ir/layers/indexing.hpp"
#include "mapping/ops/descent.hpp"

namespace onnx2ir::mapping {
namespace {

using Test = Forest::Test;

/// Every leaf gets a weight for every target.
constexpr std::int64_t kMostWeights = std::int64_t{1} << 27;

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

/// [targets, slots], with `absent` where a slot has no weight.
Tensor weight_table(const Forest& forest, const Ints& nodes_in_slots, ElementType element, double absent) {
  const std::int64_t slots = std::ssize(nodes_in_slots);
  require(forest.target_count > 0 && checked_multiply(slots, forest.target_count) <= kMostWeights,
          "{} targets are not supported", forest.target_count);
  std::vector<Ints> slots_of(forest.nodes.size());
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    if (nodes_in_slots[slot] >= 0) slots_of[nodes_in_slots[slot]].push_back(slot);
  }
  std::vector<double> table(slots * forest.target_count, absent);
  for (const auto& [node, target, value] : forest.weights) {
    require(target >= 0 && target < forest.target_count, "there is no target {}", target);
    for (const std::int64_t slot : slots_of[node]) {
      double& entry = table[target * slots + slot];
      switch (forest.aggregate) {
        case Forest::Aggregate::min: entry = std::min(entry, value); break;
        case Forest::Aggregate::max: entry = std::max(entry, value); break;
        default: entry += value;
      }
    }
  }
  return Tensor::from_doubles(element, {forest.target_count, slots}, table);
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
  b.keep_precision();
  const Descent descent = descend(b, *this, x);
  const auto combined = [&](Reduce::Operation operation, double absent) {
    const Value reached = b.gather(b.constant(weight_table(*this, descent.nodes_in_slots, x.element(), absent)),
                                   descent.slots_reached, 1);
    return b.swap_axes(b.reduce(operation, reached, {1}, false), 0, 1);
  };
  if (aggregate == Aggregate::sum) return combined(Reduce::Operation::sum, 0);
  if (aggregate == Aggregate::average) return combined(Reduce::Operation::mean, 0);
  const bool is_min = aggregate == Aggregate::min;
  const double absent = is_min ? highest_value(ElementType::f32) : lowest_value(ElementType::f32);
  const Value extreme = combined(is_min ? Reduce::Operation::min : Reduce::Operation::max, absent);
  return b.select(b.equal(extreme, absent), 0, extreme);
}

bool Forest::may_leave_target_unscored() const {
  if (std::ranges::all_of(weights, [](const Weight& weight) { return weight.value > 0; })) return false;
  std::set<std::pair<std::int64_t, std::int64_t>> scored;
  for (const Weight& weight : weights) scored.emplace(weight.node, weight.target);
  // A tree's nodes lie between its root and the next.
  const auto always_scores = [&](std::size_t tree, std::int64_t target) {
    const std::int64_t end = tree + 1 < roots.size() ? roots[tree + 1] : std::ssize(nodes);
    for (std::int64_t node = roots[tree]; node < end; ++node) {
      if (nodes[node].test == Test::leaf && !scored.contains({node, target})) return false;
    }
    return true;
  };
  return std::ranges::any_of(index_range(0, target_count), [&](std::int64_t target) {
    return std::ranges::none_of(index_range(0, roots.size()),
                                [&](std::size_t tree) { return always_scores(tree, target); });
  });
}

}  // namespace onnx2ir::mapping
