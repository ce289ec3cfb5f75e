// What releases cannot run, and no rule can write in another way.

#include "converter/targets/opset/gaps.hpp"

#include <algorithm>
#include <array>

#include "converter/targets/opset/limits.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/fourier.hpp"
#include "ir/layers/recurrent.hpp"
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

template <ElementType... Types>
bool is_input_of(const Layer& layer) {
  return layer.is<Input>() && ((layer.output().element() == Types) || ...);
}

bool is_empty(Value value) { return value.type().shape && value.shape().element_count() == 0; }

bool computes_nothing(const Layer& layer) {
  return !layer.is<Constant>() && has_output(layer, is_empty) && std::ranges::none_of(layer.inputs(), [](Value input) {
    return is_empty(input) && input.constant() == nullptr;
  });
}

bool is_empty_constant_output(const Layer& layer) {
  return layer.is<Output>() && layer.input(0).constant() != nullptr && is_empty(layer.input(0));
}

/// The boxes of a detector draw a warning instead, since no flag could make their number static.
bool is_dynamic_port(const Layer& layer) {
  if (layer.is<Input>()) return is_dynamic(layer.output());
  return layer.is<Output>() && is_dynamic(layer.input(0)) && !follows_suppression(layer);
}

/// Whether OpenVINO will fold the value to a constant as it loads.
bool is_stored(Value value, int depth = 8) {
  const Layer& producer = value.producer();
  if (producer.is<Constant>()) return true;
  return depth > 0 && !producer.inputs().empty() &&
         std::ranges::all_of(producer.inputs(), [depth](Value input) { return is_stored(input, depth - 1); });
}

bool has_computed_weights(const Layer& layer) {
  const Op& op = xml::original(layer.op());
  return op.is<RecurrentCell, RecurrentSequence>() &&
         !std::all_of(layer.inputs().end() - 3, layer.inputs().end(), [](Value input) { return is_stored(input); });
}

bool widens_half_input(const Layer& layer) {
  return xml::original(layer.op()).is<Cast>() && layer.input(0).element() == f16 &&
         layer.input(0).producer().is<Input>() && is_float(layer.output().element());
}

bool rounds_to_half_output(const Layer& layer) {
  const auto is_output = [](const Use& use) { return use.layer->is<Output>(); };
  return layer.is<Cast>() && layer.output().element() == f16 && !converts_exactly(layer.input(0).element(), f16) &&
         std::ranges::any_of(layer.output().uses(), is_output);
}

bool seeks_infinity_in_half_input(const Layer& layer) {
  const auto* op = layer.as<Activation>();
  return op != nullptr && op->is(Activation::Function::is_inf) && layer.input(0).element() == f16 &&
         layer.input(0).producer().is<Input>();
}

struct Gap {
  bool (*applies)(const Layer&);
  /// Goes on from "OpenVINO 2021.4".
  std::string_view cause;
  /// The last tested release that has the gap.
  Release last;
  /// Whether it concerns the main graph alone.
  bool is_at_ports = false;
};

constexpr bool kAtPorts = true;

constexpr auto kGaps = std::to_array<Gap>({
    {gives_dynamic_shape, "needs static shapes, but this one is known only at run time", {2021, 4}},
    {is_input_of<f64>, "takes no f64 input", {2021, 4}, kAtPorts},
    {is_input_of<u32, u64>, "takes no u32 or u64 input", {2022, 1}, kAtPorts},
    {is_dynamic_port,
     "needs inputs and outputs of static shape in its older API and on Myriad devices",
     {2022, 1},
     kAtPorts},
    {widens_half_input, "makes the infinities of an f16 input finite before it is cast", {2022, 1}, kAtPorts},
    {computes_nothing, "has no tensors without elements", {2022, 3}},
    {has_computed_weights, "needs constant weights in a recurrent layer", {2022, 3}},
    {gives_tiny_floats, "has no floats of 8 bits or fewer", {2023, 3}},
    {rounds_to_half_output, "gives the largest f16 where a cast to an f16 output overflows", {2023, 3}, kAtPorts},
    {seeks_infinity_in_half_input, "makes the infinities of an f16 input finite", {2023, 3}, kAtPorts},
    {is_empty_constant_output, "crashes on a constant output without elements", {2024, 6}, kAtPorts},
});

/// The oldest target that can take a layer, and why the one before it cannot.
struct Need {
  const Target* target;
  std::string cause;
};

Need need_of(const Layer& layer, bool is_in_main_graph, const Target& oldest) {
  Need need{&oldest};
  for (const Gap& gap : kGaps) {
    if (gap.last >= need.target->release && (is_in_main_graph || !gap.is_at_ports) && gap.applies(layer))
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
  const auto check = [&](const Layer& layer, bool is_in_main_graph) {
    try {
      const Need need = need_of(layer, is_in_main_graph, *std::min(oldest, &target));
      oldest = std::max(oldest, need.target);
      if (need.target > &target) {
        // What an output holds is the work of the node before it.
        const bool blames_producer = layer.is<Output>() && layer.input(0).producer().origin();
        beyond_target.push_back(problem_at(blames_producer ? layer.input(0).producer() : layer,
                                           fmt::format("OpenVINO {} {}", to_string(target.release), need.cause)));
      }
    } catch (const Error& error) {
      diagnostics.problems.push_back(problem_at(layer, error.what(), error.remedy()));
    }
  };
  for (const Layer& layer : graph) {
    check(layer, true);
    for (const Graph* body : layer.op().bodies())
      for_each_layer(*body, [&](const Layer& inner) { check(inner, false); });
  }
  for (Problem& problem : beyond_target) {
    problem.remedy = fmt::format("the oldest target that would do is {}", to_string(oldest->release));
    diagnostics.problems.push_back(std::move(problem));
  }
  return *oldest;
}

}  // namespace onnx2ir::opset
