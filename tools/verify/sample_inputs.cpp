#include "tools/verify/sample_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_set>

#include "ir/layers/elementwise.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "runtime/helpers/convert.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

using Numbers = Recipe::Numbers;

/// From `low` up to, but not including, `high`.
struct Interval {
  double low;
  double high;
};

bool passes_values_on(const Use& use) {
  const Layer& layer = *use.layer;
  if (layer.as<Concat>() != nullptr || layer.as<Select>() != nullptr) return true;
  return use.input == 0 &&
         (layer.traits().only_reshapes || layer.as<Cast>() != nullptr || layer.as<Slice>() != nullptr ||
          layer.as<Split>() != nullptr || layer.as<Permute>() != nullptr || layer.as<Broadcast>() != nullptr ||
          layer.as<Gather>() != nullptr);
}

/// The size of the smallest table that the input's values are looked up in.
std::optional<std::int64_t> table_size(Value input) {
  std::optional<std::int64_t> smallest;
  std::unordered_set<const Layer*> seen;
  for (Values pending{input}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    for (const Use& use : value.uses()) {
      if (const auto* gather = use.layer->as<Gather>(); gather != nullptr && use.input == 1) {
        const Dim& size = use.layer->input(0).shape()[gather->axis];
        if (size.is_static()) smallest = std::min(size.value(), smallest.value_or(size.value()));
      } else if (passes_values_on(use) && seen.insert(use.layer).second) {
        std::ranges::copy(use.layer->outputs(), std::back_inserter(pending));
      }
    }
  }
  return smallest;
}

Interval integer_interval(const Layer& input, Numbers numbers) {
  const ElementType element = input.output().element();
  const double end = highest_value(element) + 1;
  if (const std::optional<std::int64_t> size = table_size(input.output())) {
    return {0, std::min(static_cast<double>(*size), end)};
  }
  if (element == ElementType::boolean) return {0, 2};
  // Mostly ones, since a row of zeros leaves attention nothing to attend to.
  if (lower_case(input.name()).find("mask") != std::string::npos) return {0.875, 2};
  if (numbers == Numbers::positive) return {1, 4};
  // Narrow integers are pixels or quantised values.
  return bit_width(element) <= 8 ? Interval{lowest_value(element), end} : Interval{0, 10};
}

Interval interval_for(const Layer& input, Numbers numbers) {
  if (is_float(input.output().element()))
    return {numbers == Numbers::mixed ? -2 : 0.1, numbers == Numbers::mixed ? 2. : 1.};
  if (numbers == Numbers::ones) return {1, 1};
  return numbers == Numbers::zeros ? Interval{0, 0} : integer_interval(input, numbers);
}

Ints shape_for(const Layer& input, const Recipe& recipe) {
  const std::optional<Shape>& declared = input.output().type().shape;
  require(declared.has_value(), "the rank of input {} is unknown", quote(input.name()));
  Ints shape;
  for (const Dim& dim : *declared) {
    const bool is_colour = declared->size() == 4 && shape.size() == 1;
    std::int64_t chosen = shape.size() + 1 == declared->size() ? recipe.last : recipe.size;
    if (is_colour) chosen = std::min<std::int64_t>(chosen, 3);
    if (shape.empty()) chosen = recipe.batch;
    shape.push_back(dim.is_static() ? dim.value() : chosen);
  }
  constexpr std::int64_t kMostElements = std::int64_t{1} << 28;
  require(element_count(shape) <= kMostElements, "input {} is too large to make up", quote(input.name()));
  return shape;
}

Tensor sample(const Layer& input, const Recipe& recipe, std::mt19937_64& random) {
  const ElementType element = input.output().element();
  const Interval interval = interval_for(input, recipe.numbers);
  Tensor values = Tensor::allocate(ElementType::f64, shape_for(input, recipe));
  for (double& value : values.writable<double>()) {
    // The standard fixes the generator's sequence, but not what a distribution makes of it.
    value = interval.low + (interval.high - interval.low) * std::ldexp(static_cast<double>(random() >> 32U), -32);
    if (!is_float(element)) value = std::floor(value);
  }
  return runtime::convert(values, element);
}

}  // namespace

std::vector<Recipe> recipes_for(const Graph& graph, const Feed& given) {
  bool lacks_any = false;
  bool has_integers = false;
  bool is_dynamic = false;
  for (const Layer* input : graph.inputs()) {
    if (given.contains(input->name())) continue;
    lacks_any = true;
    has_integers = has_integers || !is_float(input->output().element());
    is_dynamic = is_dynamic || !input->output().type().is_static();
  }
  std::vector<Numbers> kinds{Numbers::mixed};
  if (lacks_any) kinds.push_back(Numbers::positive);
  if (has_integers) kinds.insert(kinds.end(), {Numbers::ones, Numbers::zeros});
  std::vector<Recipe> recipes;
  for (const auto& [batch, size, last] :
       {std::tuple{2, 32, 32}, {1, 32, 32}, {3, 3, 3}, {1, 224, 224}, {1, 1, 32}, {1, 1, 1}}) {
    for (const Numbers numbers : kinds) recipes.push_back({numbers, batch, size, last});
    if (!is_dynamic) break;
  }
  return recipes;
}

Feed sample_inputs(const Graph& graph, Feed given, const Recipe& recipe, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (const Layer* input : graph.inputs()) {
    if (!given.contains(input->name())) given.emplace(input->name(), sample(*input, recipe, random));
  }
  return given;
}

}  // namespace onnx2ir
