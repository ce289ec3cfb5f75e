// What releases cannot run, and no rule can write in another way.

#include "converter/targets/opset/gaps.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/basic.hpp"
#include "ir/xml/opset/forms.hpp"

namespace onnx2ir::opset {
namespace {

using enum ElementType;

template <class Test>
bool has_output(const Layer& layer, const Test& test) {
  for (std::size_t index = 0; index < layer.output_count(); ++index) {
    if (test(layer.output(index))) return true;
  }
  return false;
}

bool has_unknown_rank(Value value) { return !value.type().shape && value.element() != undefined; }
bool is_dynamic(Value value) { return !value.type().is_static() && value.element() != undefined; }

/// Whether the trouble starts at this layer.
bool is_first_with(const Layer& layer, bool (*test)(Value)) {
  return !layer.is<Unconverted>() && has_output(layer, test) && std::ranges::none_of(layer.inputs(), test);
}

bool gives_dynamic_shape(const Layer& layer) { return is_first_with(layer, is_dynamic); }

bool gives_tiny_floats(const Layer& layer) {
  return is_first_with(layer, [](Value x) { return is_float(x.element()) && bit_width(x.element()) <= 8; });
}

struct Gap {
  bool (*applies)(const Layer&);
  /// Goes on from "OpenVINO 2021.4".
  std::string_view cause;
  /// The last tested release that has the gap.
  Release last;
};

constexpr auto kGaps = std::to_array<Gap>({
    {gives_dynamic_shape, "needs static shapes, but this one is known only at run time", {2021, 4}},
    {gives_tiny_floats, "has no floats of 8 bits or fewer", {2023, 3}},
});

/// The oldest target that can take a layer, and why the one before it cannot.
struct Need {
  const Target* target;
  std::string cause;
};

Need need_of(const Layer& layer, const Target& oldest) {
  Need need{&oldest};
  for (const Gap& gap : kGaps) {
    if (gap.last >= need.target->release && gap.applies(layer))
      need = {&target_after(gap.last), std::string(gap.cause)};
  }
  if (layer.is<Constant, Output, Unconverted>()) return need;
  if (is_first_with(layer, has_unknown_rank)) {
    throw Error("its rank is known only at run time, which OpenVINO cannot load", "fix the input shapes with --input");
  }
  if (layer.is<Input>()) return need;
  const xml::Form form = xml::opset_form(layer.op(), layer.inputs());
  if (form.opset <= need.target->opset) return need;
  return {&*std::ranges::lower_bound(all_targets(), form.opset, {}, &Target::opset),
          fmt::format("lacks the operation {}-{}", form.type, form.opset)};
}

}  // namespace

const Target& check_gaps(const Graph& graph, const Target& target, Diagnostics& diagnostics) {
  const Target* oldest = &oldest_with_format_of(target);
  std::vector<Problem> beyond_target;
  for_each_layer(graph, [&](const Layer& layer) {
    try {
      const Need need = need_of(layer, *std::min(oldest, &target));
      oldest = std::max(oldest, need.target);
      if (need.target > &target) {
        beyond_target.push_back(
            problem_at(layer, fmt::format("OpenVINO {} {}", to_string(target.release), need.cause)));
      }
    } catch (const Error& error) {
      diagnostics.problems.push_back(problem_at(layer, error.what(), error.remedy()));
    }
  });
  for (Problem& problem : beyond_target) {
    problem.remedy = fmt::format("the oldest target that would do is {}", to_string(oldest->release));
    diagnostics.problems.push_back(std::move(problem));
  }
  return *oldest;
}

}  // namespace onnx2ir::opset
