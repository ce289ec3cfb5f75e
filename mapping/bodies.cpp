#include "mapping/bodies.hpp"

#include <memory>

#include "ir/layers/control.hpp"
#include "mapping/sequence.hpp"

namespace onnx2ir::mapping {
namespace {

using Carriers = std::vector<Carrier>;

Values taken_apart(Builder& b, const Carriers& carriers, const Values& values) {
  Values tensors;
  for (std::size_t index = 0; index < carriers.size(); ++index) {
    carriers[index].append_tensors(b, values[index], tensors);
  }
  return tensors;
}

/// Any tensors beyond those that the carriers take stay as they are.
Values put_together(Builder& b, const Carriers& carriers, const Values& tensors) {
  Values values;
  auto next = tensors.begin();
  for (const Carrier& carrier : carriers) values.push_back(carrier.take(b, next));
  values.insert(values.end(), next, tensors.end());
  return values;
}

Value add_input(Graph& body, TensorType type) {
  return body.add_input(fmt::format("input_{}", body.inputs().size()), std::move(type));
}

void add_outputs(Graph& body, const Values& values) {
  for (const Value value : values) body.add_output(fmt::format("output_{}", body.outputs().size()), value);
}

std::optional<Carriers> common_carriers(const Values& first, const Values& second) {
  require(first.size() == second.size(), "the branches differ in their number of outputs");
  Carriers carriers;
  for (std::size_t index = 0; index < first.size(); ++index) {
    const std::optional<Carrier> one = Carrier::of(first[index]);
    const std::optional<Carrier> other = Carrier::of(second[index]);
    std::optional<Carrier> both = one && other ? one->joined(*other) : std::nullopt;
    if (!both) return std::nullopt;
    carriers.push_back(*std::move(both));
  }
  return carriers;
}

/// What is known about a loop's states at the start of every step. It begins as what is known at the first.
class States {
 public:
  explicit States(const Values& initial) {
    for (const Value state : initial) {
      carriers_.push_back(Carrier::required(state));
      varies_.emplace_back(kMaxRank);
    }
  }

  const Carriers& carriers() const { return carriers_; }

  Values add_inputs(Builder& body) const {
    Values tensors;
    for (const Carrier& carrier : carriers_) {
      for (TensorType& type : carrier.tensor_types()) tensors.push_back(add_input(body.graph(), std::move(type)));
    }
    return put_together(body, carriers_, tensors);
  }

  /// Forgets what does not hold after a step. Returns whether there was anything.
  bool widen(const Values& next) {
    require(next.size() == carriers_.size(), "the body gives {} states for {}", next.size(), carriers_.size());
    bool changed = false;
    for (std::size_t index = 0; index < next.size(); ++index) changed = widen(index, next[index]) || changed;
    return changed;
  }

 private:
  bool widen(std::size_t index, Value next) {
    Carrier& carrier = carriers_[index];
    std::optional<Carrier> both = carrier.joined(Carrier::required(next));
    if (!both) {
      throw Error(fmt::format("state {} changes its rank or kind from {} to {}", index, carrier.type, next.type()),
                  "give it an initial value of the rank that it has later");
    }
    if (carrier.type.shape && both->type.shape) {
      for (std::size_t axis = 0; axis < both->type.shape->size(); ++axis) {
        Dim& size = (*both->type.shape)[axis];
        const Dim& before = (*carrier.type.shape)[axis];
        // A size that has a symbol of its own already can lose nothing more.
        if (varies_[index][axis]) size = before;
        if (size != before) varies_[index][axis] = true;
      }
    }
    const bool changed = both->type != carrier.type;
    carrier = *std::move(both);
    return changed;
  }

  Carriers carriers_;
  std::vector<std::vector<bool>> varies_;
};

Value or_true(Builder& b, Value condition) { return condition ? condition : b.scalar(ElementType::boolean, 1); }

}  // namespace

Value Captures::inside(Value outer) {
  if (!outer) return {};
  if (const auto known = inner_.find(outer); known != inner_.end()) return known->second;
  Value inner;
  if (const Tensor* tensor = outer.constant()) {
    inner = body_.constant(*tensor);
    inner.producer().set_name(outer.producer().name());
  } else if (is_tensor(outer)) {
    inner = add_input(body_.graph(), outer.type());
    inner.refine(outer.facts());
    operands_.push_back(outer);
  } else {
    inner = body_.emit(outer.producer().op(), inside(outer.producer().inputs()));
  }
  return inner_[outer] = inner;
}

Values Captures::inside(const Values& outer) {
  Values inner;
  inner.reserve(outer.size());
  for (const Value value : outer) inner.push_back(inside(value));
  return inner;
}

std::optional<Values> emit_if(Builder& b, Value condition, const Values& captured, const BuildBranch& build) {
  const If layer{std::make_shared<Graph>(), std::make_shared<Graph>()};
  Builder then_body = b.nested(*layer.then_body);
  Builder else_body = b.nested(*layer.else_body);
  Captures captures(then_body);
  const Values if_true = build(then_body, true, captures.inside(captured));
  const Values if_false = build(else_body, false, Captures(else_body).inside(captured));
  const std::optional<Carriers> carriers = common_carriers(if_true, if_false);
  if (!carriers) return std::nullopt;
  add_outputs(*layer.then_body, taken_apart(then_body, *carriers, if_true));
  add_outputs(*layer.else_body, taken_apart(else_body, *carriers, if_false));
  Values inputs = captures.operands();
  inputs.insert(inputs.begin(), condition);
  return put_together(b, *carriers, b.emit_all(layer, inputs));
}

Values emit_loop(Builder& b, const LoopOperands& operands, const BuildStep& build) {
  States states(operands.states);
  while (true) {
    Loop layer{std::make_shared<Graph>()};
    Builder body = b.nested(*layer.body);
    const Value number = add_input(*layer.body, {ElementType::i64, Shape()});
    const Values current = states.add_inputs(body);
    Captures captures(body);
    const LoopStep step = build(body, number, current, captures.inside(operands.captured));
    if (states.widen(step.states)) continue;

    for (const Value scan : step.scans) require(is_tensor(scan), "a scan output must be a tensor");
    add_outputs(*layer.body, {or_true(body, step.goes_on)});
    add_outputs(*layer.body, taken_apart(body, states.carriers(), step.states));
    add_outputs(*layer.body, step.scans);
    Values inputs = taken_apart(b, states.carriers(), operands.states);
    layer.state_count = inputs.size();
    inputs.insert(inputs.begin(), {operands.limit, or_true(b, operands.condition)});
    inputs.insert(inputs.end(), captures.operands().begin(), captures.operands().end());
    return put_together(b, states.carriers(), b.emit_all(std::move(layer), inputs));
  }
}

Value as_scalar(Builder& b, Value x) { return x.type().shape && x.rank() == 0 ? x : b.reshape(x, Ints{}); }

/// v11 has no assertion, but reshaping one element to [2, 2] fails. With two unknown sizes no optimiser can tell that
/// the shape is "whatever fits" and drop it.
Value guarded(Builder& b, Value x, Value condition) {
  const Value sizes = b.select(condition, b.list({1, 1}), b.list({2, 2}));
  const Value zero = b.reduce(Reduce::Operation::max, b.reshape(b.list({0}), sizes), {0, 1}, false);
  return b.gather(b.unsqueeze(x, {0}), zero);
}

}  // namespace onnx2ir::mapping
