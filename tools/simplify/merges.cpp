#include <algorithm>

#include "tools/simplify/rules.hpp"

namespace onnx2ir::editing {
namespace {

bool has_rank(const Term* term, std::size_t rank) {
  return term != nullptr && term->shape() != nullptr && term->shape()->size() == rank;
}

bool is_dequantized(const Term* term) {
  return term->producer != nullptr && term->producer->node.op_type == "DequantizeLinear";
}

/// A MatMul of two matrices, or a Gemm that adds nothing yet.
bool is_bare_product(const Step& step) {
  if (!step.is_understood || !step.is({"MatMul", "Gemm"}) || step.inputs.size() != 2) return false;
  const ElementType element = step.output()->facts.type.element;
  return (element == ElementType::f32 || element == ElementType::f64 || element == ElementType::f16) &&
         has_rank(step.input(0), 2) && has_rank(step.input(1), 2) && std::ranges::none_of(step.inputs, is_dequantized);
}

struct Slicing {
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
};

/// Nothing unless it is a Slice whose operands are all constant.
std::optional<Slicing> constant_slicing(const Step* step) {
  if (step == nullptr || !step->is({"Slice"}) || !step->is_understood || step->input(0)->shape() == nullptr)
    return std::nullopt;
  const auto is_constant = [](const Term* input) { return input == nullptr || input->constant() != nullptr; };
  if (!std::all_of(step->inputs.begin() + 1, step->inputs.end(), is_constant)) return std::nullopt;
  Slicing slicing{step->list("starts", 1).value_or(Ints()), step->list("ends", 2).value_or(Ints())};
  slicing.axes = normalize_axes(step->list("axes", 3).value_or(index_range(0, slicing.starts.size())),
                                step->input(0)->shape()->size());
  slicing.steps = step->list("steps", 4).value_or(Ints(slicing.starts.size(), 1));
  return slicing;
}

Ints joined(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The ascending axes of an Unsqueeze, or nothing.
std::optional<Ints> inserted_axes(const Step* step) {
  if (step == nullptr || !step->is({"Unsqueeze"}) || !step->is_understood || step->output()->shape() == nullptr)
    return std::nullopt;
  std::optional<Ints> axes = step->list("axes", 1);
  if (!axes) return std::nullopt;
  axes = normalize_axes(*axes, step->output()->shape()->size());
  std::ranges::sort(*axes);
  return axes;
}

std::optional<std::size_t> concat_axis(const Step* step) {
  if (step == nullptr || !step->is({"Concat"}) || !step->is_understood || step->output()->shape() == nullptr)
    return std::nullopt;
  return normalize_axis(step->integer("axis", 1), step->output()->shape()->size());
}

}  // namespace

/// Unlike a bias in the IR, what Gemm adds need not be a constant list.
bool merge_into_gemm(Draft& draft, Step& step) {
  if (!step.is({"Add"}) || !step.is_understood || step.node.opset < 7) return false;
  for (const std::size_t index : {0U, 1U}) {
    const Step* product = sole_feeder(step, index);
    if (product == nullptr || !is_bare_product(*product) || step.output()->facts.type != product->output()->facts.type)
      continue;
    frontend::Node node = product->node;
    node.op_type = "Gemm";
    erase_attribute(node, "beta");
    draft.rewrite(step, std::move(node), {product->input(0), product->input(1), step.input(1 - index)});
    return true;
  }
  return false;
}

/// A target without zeros says all, whatever is known of the input.
bool skip_reshape(Draft& draft, Step& step) {
  if (!step.is({"Reshape"}) || !step.is_understood) return false;
  const Step* const first = step.input(0)->producer;
  const std::optional<Ints> target = step.list("shape", 1);
  if (first == nullptr || !first->is({"Reshape", "Flatten", "Squeeze", "Unsqueeze"}) || first->input(0) == nullptr ||
      !target || std::ranges::count(*target, 0) > 0) {
    return false;
  }
  Terms inputs = step.inputs;
  inputs.front() = first->input(0);
  draft.rewrite(step, step.node, std::move(inputs));
  return true;
}

bool merge_concats(Draft& draft, Step& step) {
  // Copying the list at every link of a long chain would take quadratic time.
  constexpr std::size_t kMostPieces = 256;
  const std::optional<std::size_t> axis = concat_axis(&step);
  if (!axis) return false;
  Terms pieces;
  bool merged = false;
  for (std::size_t index = 0; index < step.inputs.size(); ++index) {
    const Step* inner = sole_feeder(step, index);
    if (concat_axis(inner) == axis && inner->inputs.size() <= kMostPieces) {
      pieces.insert(pieces.end(), inner->inputs.begin(), inner->inputs.end());
      merged = true;
    } else {
      pieces.push_back(step.inputs[index]);
    }
  }
  if (merged) draft.rewrite(step, step.node, std::move(pieces));
  return merged;
}

/// Exporters write x[a:b, c:d] as one Slice per axis.
bool merge_slices(Draft& draft, Step& step) {
  const std::optional<Slicing> outer = constant_slicing(&step);
  const Step* const first = outer ? sole_feeder(step, 0) : nullptr;
  const std::optional<Slicing> inner = constant_slicing(first);
  if (!inner || std::ranges::find_first_of(inner->axes, outer->axes) != inner->axes.end()) return false;
  frontend::Node node = step.node;
  Terms inputs{first->input(0)};
  const auto add = [&](const char* name, Ints Slicing::* member) {
    const Ints values = joined((*inner).*member, (*outer).*member);
    if (node.opset >= 10) {
      inputs.push_back(draft.add_constant(Tensor::list(values), step, name));
    } else {
      set_attribute(node, {name, values});
    }
  };
  add("starts", &Slicing::starts);
  add("ends", &Slicing::ends);
  add("axes", &Slicing::axes);
  if (node.opset >= 10) add("steps", &Slicing::steps);
  draft.rewrite(step, std::move(node), std::move(inputs));
  return true;
}

/// Unlike a Reshape, this works for any number of dynamic sizes.
bool merge_unsqueezes(Draft& draft, Step& step) {
  const std::optional<Ints> outer = inserted_axes(&step);
  const Step* const first = outer ? sole_feeder(step, 0) : nullptr;
  std::optional<Ints> axes = inserted_axes(first);
  if (!axes) return false;
  for (const std::int64_t added : *outer) {
    for (std::int64_t& axis : *axes) axis += axis >= added ? 1 : 0;
  }
  axes = joined(*axes, *outer);
  std::ranges::sort(*axes);
  frontend::Node node = step.node;
  Terms inputs{first->input(0)};
  if (node.opset >= 13) {
    inputs.push_back(draft.add_constant(Tensor::list(*axes), step, "axes"));
  } else {
    set_attribute(node, {"axes", *axes});
  }
  draft.rewrite(step, std::move(node), std::move(inputs));
  return true;
}

bool drop_unread_branch_outputs(Draft& draft, Step& step) {
  const auto is_unread = [](const Term* output) { return output == nullptr || output->readers == 0; };
  const auto gives_all = [&step](const Body* branch) { return branch->outputs.size() == step.outputs.size(); };
  if (!step.is({"If"}) || std::ranges::none_of(step.outputs, is_unread) || !std::ranges::all_of(step.bodies, gives_all))
    return false;
  for (Body* branch : step.bodies) {
    Terms outputs;
    std::vector<const frontend::ValueInfo*> ports;
    for (std::size_t index = 0; index < step.outputs.size(); ++index) {
      if (is_unread(step.outputs[index])) continue;
      outputs.push_back(branch->outputs[index]);
      ports.push_back(branch->ports[index]);
    }
    branch->outputs = std::move(outputs);
    branch->ports = std::move(ports);
  }
  std::erase_if(step.outputs, is_unread);
  draft.rewrite(step, step.node, step.inputs);
  return true;
}

}  // namespace onnx2ir::editing
