#include "tools/verify/comparer.hpp"

#include <algorithm>
#include <unordered_set>

#include "runtime/helpers/convert.hpp"

namespace onnx2ir {
namespace {

/// Constants do not count: a pass may rearrange weights and keep their name.
bool is_named_result(Value value) { return !value.name().empty() && runtime::needs_kernel(value.producer()); }

/// For each of the source's outputs, the result's of the same name, or else the next that no name claims.
std::vector<std::optional<std::size_t>> match_outputs(const Graph& source, const Graph& result, bool allow_renaming) {
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t at = 0; at < result.outputs().size(); ++at) places.emplace(result.outputs()[at]->name(), at);
  std::vector<std::optional<std::size_t>> matches;
  std::vector<bool> claimed(result.outputs().size());
  for (const Layer* output : source.outputs()) {
    const auto found = places.find(output->name());
    matches.push_back(found != places.end() ? std::optional(found->second) : std::nullopt);
    if (matches.back()) claimed[found->second] = true;
  }
  std::size_t next = 0;
  for (std::optional<std::size_t>& match : matches) {
    while (next < claimed.size() && claimed[next]) ++next;
    if (!match && allow_renaming && next < claimed.size()) match = next++;
  }
  return matches;
}

Ints without_ones(Ints shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

Comparer::Comparer(const Graph& source, const Graph& result, double tolerance, bool is_classic)
    : source_(source),
      result_(result),
      source_executor_(source),
      result_executor_(result),
      tolerance_(tolerance),
      is_classic_(is_classic) {}

Comparer::Truth Comparer::run_source(Feed inputs, runtime::Session session) const {
  std::unordered_set<std::string_view> wanted;
  for (const Layer& layer : result_) {
    for (const Value value : layer.outputs()) wanted.insert(value.name());
  }
  Truth truth{std::move(inputs)};
  truth.outputs =
      source_executor_.run(session, inputs_for(source_, truth.inputs), [&](Value value, const Tensor& tensor) {
        if (is_named_result(value) && wanted.contains(value.name())) truth.inner[value.name()] = tensor;
      });
  return truth;
}

const Tensor* Comparer::counterpart(const Truth& truth, Value value, const Tensor& tensor) {
  const auto found = truth.inner.find(value.name());
  const bool fits = found != truth.inner.end() && is_named_result(value) && found->second.shape() == tensor.shape();
  return fits ? &found->second : nullptr;
}

std::vector<Difference> Comparer::compare_outputs(const Tensors& expected, const Tensors& actual) const {
  std::vector<Difference> differences;
  const std::vector<std::optional<std::size_t>> matches = match_outputs(source_, result_, is_classic_);
  for (std::size_t index = 0; index < matches.size(); ++index) {
    const std::optional<std::size_t>& match = matches[index];
    if (!match && left_out_.contains(source_.outputs()[index]->name())) continue;
    const Tensor& want = expected[index];
    Difference difference{{}, want.type(), {}, true};
    if (match) {
      const Tensor& got = actual[*match];
      difference = compare_elements(want, got, tolerance_);
      const bool alike =
          is_classic_ ? without_ones(want.shape()) == without_ones(got.shape()) : want.type() == got.type();
      difference.is_incomparable = !alike;
    }
    difference.name = source_.outputs()[index]->name();
    differences.push_back(std::move(difference));
  }
  return differences;
}

// Each tensor is replaced by the source's once it has been compared. Rounding errors then cannot pile up and be taken
// for a fault, least of all by tipping a comparison or a quantisation the other way.
std::optional<Difference> Comparer::find_divergence(const Truth& truth, const Tensors& inputs, Variables variables,
                                                    bool outputs_agree) const {
  std::optional<Difference> first;
  runtime::Session session{.variables = std::move(variables)};
  result_executor_.run(session, inputs, [&](Value value, Tensor& tensor) {
    const Tensor* const expected = counterpart(truth, value, tensor);
    if (expected == nullptr) return;
    // An integer that rounding has moved by one is no fault unless it shows.
    // Nor is anything in IR v7, where a fused layer can bear the name of a tensor that it has swallowed.
    if (!first && ((is_float(expected->element()) && !is_classic_) || !outputs_agree)) {
      Difference difference = compare_elements(*expected, tensor, tolerance_);
      difference.name = value.name();
      if (!difference.agrees()) first = std::move(difference);
    }
    tensor = runtime::convert(*expected, tensor.element());
  });
  return first;
}

Trial Comparer::compare(const Truth& truth, Variables& variables) const {
  Trial trial;
  bool inner_agree = true;
  const auto observe = [&](Value value, const Tensor& tensor) {
    if (const Tensor* const expected = counterpart(truth, value, tensor)) {
      ++trial.inner_count;
      inner_agree = inner_agree && compare_elements(*expected, tensor, tolerance_).agrees();
    }
  };
  try {
    runtime::Session session{.variables = variables};
    const Tensors inputs = inputs_for(result_, truth.inputs);
    trial.outputs = compare_outputs(truth.outputs, result_executor_.run(session, inputs, observe));
    if (!inner_agree) trial.first_divergence = find_divergence(truth, inputs, variables, trial.passed());
    variables = std::move(session.variables);
  } catch (const Error& error) {
    trial.failure = error.what();
  }
  return trial;
}

}  // namespace onnx2ir
