// What releases cannot run, and no rule can write in another way.

#include "converter/targets/opset/gaps.hpp"

#include <algorithm>
#include <array>

#include "converter/rewriting/patterns.hpp"
#include "converter/targets/opset/limits.hpp"
#include "ir/layers/basic.hpp"
#include "ir/layers/deformable.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/fourier.hpp"
#include "ir/layers/recurrent.hpp"
#include "ir/layers/state.hpp"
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
  if (suppresses_boxes(layer) && is_all(layer.input(2), 0)) return true;
  return !layer.is<Constant>() && has_output(layer, is_empty) && std::ranges::none_of(layer.inputs(), [](Value input) {
    return is_empty(input) && input.constant() == nullptr;
  });
}

bool is_empty_constant_output(const Layer& layer) {
  return layer.is<Output>() && layer.input(0).constant() != nullptr && is_empty(layer.input(0));
}

bool has_computed_weights(const Layer& layer) {
  const Op& op = xml::original(layer.op());
  return op.is<RecurrentCell>() && !std::all_of(layer.inputs().end() - 3, layer.inputs().end(), is_stored);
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

/// All that x - x does is tell infinities from other numbers. IsInf is written so, too.
bool seeks_infinity_in_half_input(const Layer& layer) {
  return is_eltwise(layer, Eltwise::Operation::sub) && layer.input(0) == layer.input(1) &&
         layer.input(0).element() == f16 && layer.input(0).producer().is<Input>();
}

bool has_dynamic_state(const Layer& layer) { return layer.is<ReadValue>() && is_dynamic(layer.output()); }

bool is_deformable(const Layer& layer) { return layer.is<DeformableConvolution>(); }

bool rounds_to_four_bits(const Layer& layer) { return layer.is<Cast>() && layer.output().element() == f4e2m1; }

struct Gap {
  bool (*applies)(const Layer&);
  /// Goes on from "OpenVINO 2021.4".
  std::string_view cause;
  /// The last tested release that has the gap.
  Release last;
  enum class Scope : std::uint8_t { anywhere, main_graph, outside_detectors } scope = Scope::anywhere;
};

using enum Gap::Scope;

constexpr auto kGaps = std::to_array<Gap>({
    {gives_dynamic_shape, "needs static shapes, but this one is known only at run time", {2021, 4}},
    {is_input_of<f64>, "takes no f64 input", {2021, 4}, main_graph},
    {is_input_of<u32, u64>, "takes no u32 or u64 input", {2022, 1}, main_graph},
    // A detector draws a warning instead, since no flag could make the number of its boxes static.
    {gives_dynamic_shape,
     "needs static shapes in its older API and on Myriad devices, but this one is known only at run time",
     {2022, 1},
     outside_detectors},
    {is_deformable, "computes deformable convolutions wrongly", {2022, 1}},
    {widens_half_input, "makes the infinities of an f16 input finite before it is cast", {2022, 1}, main_graph},
    {computes_nothing, "has no tensors without elements", {2022, 3}},
    {has_computed_weights, "needs constant weights in a recurrent layer", {2022, 3}},
    {has_dynamic_state, "has no state whose shape changes", {2022, 3}},
    {gives_tiny_floats, "has no floats of 8 bits or fewer", {2023, 3}},
    {rounds_to_half_output, "gives the largest f16 where a cast to an f16 output overflows", {2023, 3}, main_graph},
    {seeks_infinity_in_half_input, "makes the infinities of an f16 input finite", {2023, 3}, main_graph},
    {rounds_to_four_bits, "rounds wrongly to f4e2m1", {2024, 6}},
    {is_empty_constant_output, "crashes on a constant output without elements", {2024, 6}, main_graph},
});

/// The oldest target that can take a layer, and why the one before it cannot.
struct Need {
  const Target* target;
  std::string cause;
};

Need need_of(const Layer& layer, bool is_in_main_graph, bool is_detector, const Target& oldest) {
  Need need{&oldest};
  for (const Gap& gap : kGaps) {
    const bool is_in_scope = gap.scope == main_graph ? is_in_main_graph : gap.scope == anywhere || !is_detector;
    if (gap.last >= need.target->release && is_in_scope && gap.applies(layer))
      need = {&target_after(gap.last), std::string(gap.cause)};
  }
  const auto has_two_bits = [](Value x) { return bit_width(x.element()) == 2; };
  require(!has_output(layer, has_two_bits), "OpenVINO has 2-bit integers only as weights that are dequantised");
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
  const bool is_detector = std::ranges::any_of(graph, suppresses_boxes);
  const auto check = [&](const Layer& layer, bool is_in_main_graph) {
    try {
      const Need need = need_of(layer, is_in_main_graph, is_detector, *std::min(oldest, &target));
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
