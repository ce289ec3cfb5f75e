// Operators with subgraphs.

#include <algorithm>
#include <array>
#include <limits>

#include "mapping/bodies.hpp"
#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

const frontend::Graph& subgraph(const OnnxNode& node, std::string_view name) {
  return *node.required<std::shared_ptr<const frontend::Graph>>(name);
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values part(const Values& values, std::size_t first, std::size_t last) {
  require(first <= last && last <= values.size(), "it or its body has too few inputs or outputs");
  return {values.begin() + static_cast<std::ptrdiff_t>(first), values.begin() + static_cast<std::ptrdiff_t>(last)};
}

Values from(const Values& values, std::size_t first) { return part(values, first, values.size()); }

Values inputs_from(const OnnxNode& node, std::size_t first) {
  Values inputs;
  for (std::size_t index = first; index < node.input_count(); ++index) inputs.push_back(node.input(index));
  return inputs;
}

/// Leaves a value alone that has no type because an earlier node failed, which is reported anyway.
Value condition_from(Builder& b, Value x) {
  if (x.element() == ElementType::undefined) return x;
  require(x.element() == ElementType::boolean, "the condition is {}, but must be boolean", x.element());
  return as_scalar(b, x);
}

Values if_then_else(Builder& b, const OnnxNode& node) {
  const Value condition = condition_from(b, node.input(0));
  const frontend::Graph& then_branch = subgraph(node, "then_branch");
  const frontend::Graph& else_branch = subgraph(node, "else_branch");
  if (condition.constant() == nullptr) {
    const Values for_then = node.captures(then_branch);
    const auto build = [&](Builder& body, bool is_then, const Values& captured) {
      return is_then ? node.import(body, then_branch, {}, part(captured, 0, for_then.size()))
                     : node.import(body, else_branch, {}, from(captured, for_then.size()));
    };
    if (auto outputs = emit_if(b, condition, joined(for_then, node.captures(else_branch)), build)) return *outputs;
  }
  const frontend::Graph& taken = node.decide(condition) ? then_branch : else_branch;
  return node.import(b, taken, {}, node.captures(taken));
}

/// ONNX takes no step if the count is negative. Exporters spell "no limit" as a huge one.
Value step_limit(Builder& b, Value count) {
  const Tensor* known = count ? count.constant() : nullptr;
  if (!count ||
      (known != nullptr && known->size() == 1 && known->int_at(0) >= std::numeric_limits<std::int32_t>::max())) {
    return b.scalar(ElementType::i64, -1);
  }
  return b.max(b.cast(as_scalar(b, count), ElementType::i64), 0);
}

/// A body may declare its step number and its condition as lists of one.
Value shaped_as_declared(Builder& b, Value scalar, const frontend::Graph& body, std::size_t input) {
  const bool is_list = input < body.inputs.size() && !body.inputs[input].type.shape.value_or(Shape()).empty();
  return is_list ? b.unsqueeze(scalar, {0}) : scalar;
}

Values loop(Builder& b, const OnnxNode& node) {
  const frontend::Graph& graph = subgraph(node, "body");
  const Value condition = node.optional_input(1);
  const LoopOperands operands{step_limit(b, node.optional_input(0)), condition ? condition_from(b, condition) : Value(),
                              inputs_from(node, 2), node.captures(graph)};
  return emit_loop(b, operands, [&](Builder& body, Value step, const Values& states, const Values& captured) {
    const Values counters{shaped_as_declared(body, step, graph, 0),
                          shaped_as_declared(body, body.scalar(ElementType::boolean, 1), graph, 1)};
    const Values results = node.import(body, graph, joined(counters, states), captured);
    return LoopStep{part(results, 1, 1 + states.size()), from(results, 1 + states.size()),
                    condition_from(body, results.front())};
  });
}

/// An attribute with one entry for each scan input, or each scan output; all 0 by default.
Ints per_scan(const OnnxNode& node, std::string_view name, std::size_t count) {
  Ints values = node.attribute(name, Ints());
  if (values.empty()) values.resize(count);
  require(values.size() == count, "attribute {} has {} values, but needs {}", quote(name), values.size(), count);
  return values;
}

/// A Scan's operands, which in opset 8 are those of one sample.
struct Scan {
  Values states;
  Values inputs;
  Ints axes;
  Ints directions;
  Values captured;
};

Scan read_scan(const OnnxNode& node, std::size_t first_input, std::string_view directions) {
  const Values operands = inputs_from(node, first_input);
  const std::int64_t count = node.required<std::int64_t>("num_scan_inputs");
  require(count > 0 && count <= std::ssize(operands), "num_scan_inputs is {}, with {} inputs", count, operands.size());
  const auto scans = static_cast<std::size_t>(count);
  const std::size_t states = operands.size() - scans;
  return {part(operands, 0, states), from(operands, states), per_scan(node, "scan_input_axes", scans),
          per_scan(node, directions, scans), node.captures(subgraph(node, "body"))};
}

/// Returns the last states, then the scans along their first axis.
Values emit_scan(Builder& b, const OnnxNode& node, const Scan& scan, Value length) {
  const LoopOperands operands{length, {}, scan.states, joined(joined({length}, scan.inputs), scan.captured)};
  return emit_loop(b, operands, [&](Builder& body, Value step, const Values& states, const Values& captured) {
    Values arguments = states;
    for (std::size_t index = 0; index < scan.inputs.size(); ++index) {
      const Value place = scan.directions[index] == 0 ? step : body.sub(body.sub(captured.front(), 1), step);
      arguments.push_back(body.gather(captured[1 + index], place, scan.axes[index]));
    }
    const Values results = node.import(body, subgraph(node, "body"), arguments, from(captured, 1 + scan.inputs.size()));
    return LoopStep{part(results, 0, states.size()), from(results, states.size())};
  });
}

Values scan(Builder& b, const OnnxNode& node) {
  const Scan scan = read_scan(node, 0, "scan_input_directions");
  for (std::size_t index = 1; index < scan.inputs.size(); ++index) {
    merge(scan.inputs[0].dim(scan.axes[0]), scan.inputs[index].dim(scan.axes[index]), "scan length");
  }
  Values outputs = emit_scan(b, node, scan, as_scalar(b, b.dim(scan.inputs[0], scan.axes[0])));
  const std::size_t count = outputs.size() - scan.states.size();
  const Ints axes = per_scan(node, "scan_output_axes", count);
  const Ints directions = per_scan(node, "scan_output_directions", count);
  for (std::size_t index = 0; index < count; ++index) {
    Value& output = outputs[scan.states.size() + index];
    if (!output.type().shape) continue;
    if (directions[index] != 0) output = b.slice(output, 0, -1, -Builder::kToTheEnd, -1);
    Ints order = index_range(1, output.rank());
    order.insert(order.begin() + static_cast<std::ptrdiff_t>(normalize_axis(axes[index], output.rank())), 0);
    output = b.permute(output, order);
  }
  return outputs;
}

/// Adds zeros until the first axis has the length in the list `length`.
Value padded_to(Builder& b, Value x, Value length) {
  const Value missing = b.concat({b.sub(length, b.dim(x, 0)), b.dims(x, index_range(1, x.rank()))});
  return b.concat({x, b.filled(x.element(), 0, missing)});
}

/// In opset 8 every operand has a batch axis, and each sample may have a length of its own.
Values batched_scan(Builder& b, const OnnxNode& node) {
  const Scan batch = read_scan(node, 1, "directions");
  const std::size_t states = batch.states.size();
  const std::size_t batched = states + batch.inputs.size();
  const Values captured = joined(joined(batch.states, batch.inputs), joined({node.optional_input(0)}, batch.captured));
  const LoopOperands operands{as_scalar(b, b.dim(batch.inputs[0], 0)), {}, {}, captured};
  return emit_loop(b, operands, [&](Builder& body, Value sample, const Values& /*states*/, const Values& inner) {
    Values own = part(inner, 0, batched);
    for (Value& operand : own) operand = body.gather(operand, sample);
    const Scan one{part(own, 0, states), from(own, states), batch.axes, batch.directions, from(inner, batched + 1)};
    const Value longest = body.dim(one.inputs[0], 0);
    const Value lengths = inner[batched];
    Values results = emit_scan(body, node, one, lengths ? body.gather(lengths, sample) : as_scalar(body, longest));
    for (std::size_t index = states; lengths && index < results.size(); ++index) {
      results[index] = padded_to(body, results[index], longest);
    }
    return LoopStep{{}, results};
  });
}

}  // namespace

std::span<const Row> control_rows() {
  static constexpr std::array kRows{
      Row{"If", {1}, if_then_else, "If, or the branch that is taken", "the branch that is taken"},
      Row{"Loop", {1}, loop, "Loop"},
      Row{"Scan", {8, 8}, batched_scan, "Loop"},
      Row{"Scan", {9}, scan, "Loop"},
  };
  return kRows;
}

}  // namespace onnx2ir::mapping
