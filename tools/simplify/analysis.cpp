#include "tools/simplify/analysis.hpp"

#include <algorithm>

#include "frontends/onnx/data_types.hpp"
#include "ir/layers/convolution.hpp"
#include "mapping/table.hpp"

namespace onnx2ir::editing {
namespace {

/// The importer turns sequences and optionals into tensors, of which nothing need be true in ONNX. And it has to pick a
/// rank for a Squeeze that may drop any axis.
bool is_imported_loosely(const Step& step) {
  const std::string& op = step.node.op_type;
  if (step.is({"Squeeze"}) && step.list("axes", 1).value_or(Ints()).empty()) {
    return step.input(0) == nullptr || !step.input(0)->facts.type.is_static();
  }
  return op.starts_with("Sequence") || op.starts_with("Optional") || step.is({"SplitToSequence", "ConcatFromSequence"});
}

/// As the importer does, this trusts a declared type and rank, but no sizes: they go stale when a model is edited.
void guess_outputs(Step& step) {
  for (Term* output : step.outputs) {
    if (output == nullptr) continue;
    TensorType type = output->note != nullptr ? declared_facts(*output->note).type : TensorType();
    if (type.shape) type.shape = Shape::unknown(type.shape->size());
    if (step.is({"Cast"})) type.element = frontend::find_element_type(step.integer("to", 0));
    output->facts = facts_of_type(std::move(type));
    output->is_guessed = true;
  }
}

/// A large result stays a calculation, run again by each reader. That must not pile up along a chain.
void compute_if_cheap(Facts& facts) {
  constexpr std::size_t kWorthKeeping = 4U << 20U;
  if (!facts.constant) return;
  const Tensor& tensor = *facts.constant;
  const std::size_t steps = tensor.storage()->pending_steps();
  if ((steps > 0 && tensor.size() <= kSmallConstant) || (steps > 3 && tensor.byte_size() <= kWorthKeeping)) {
    facts.constant = tensor.window(0, tensor.shape());
  }
}

/// The importer takes every valid form of these operators, so if it refuses one, the model is at fault. It may refuse
/// any other for what the IR lacks, which is no reason not to simplify around it.
bool must_be_understood(const Step& step) {
  const auto is_ordinary = [](const Term* input) {
    if (input == nullptr) return true;
    const ElementType element = input->facts.type.element;
    return !input->is_guessed && input->shape() != nullptr &&
           (element == ElementType::f32 || element == ElementType::i64);
  };
  return step.is({"Add", "AveragePool", "Concat", "Conv", "Div", "Expand", "Flatten", "Gather", "MatMul", "MaxPool",
                  "Mul", "Relu", "Reshape", "Softmax", "Sub", "Transpose", "Unsqueeze"}) &&
         step.node.opset >= 7 && std::ranges::all_of(step.inputs, is_ordinary);
}

bool is_fault(const Problem& problem) {
  // A remedy is offered for a limit of the converter's, such as a size that has to be static.
  return problem.remedy.empty() && problem.cause.find("run time") == std::string::npos &&
         problem.cause.find("supported") == std::string::npos;
}

/// Before opset 22, ONNX's shape inference counts a last window that starts in the padding, though no runtime computes
/// it. A constant made from the true size would contradict it, and ONNX Runtime would refuse the model.
bool is_miscounted_by_runtimes(const Step& step, const Excerpt& excerpt) {
  if (!step.is({"MaxPool", "AveragePool"}) || step.node.opset >= 22 || step.output() == nullptr) return false;
  const auto* pooling = excerpt.output().made_by<Pooling>();
  return pooling != nullptr && pooling->round_up && pooling->window.may_start_in_padding();
}

// Control flow

TensorType type_of(Term* term) { return term != nullptr ? current(term)->facts.type : TensorType(); }

void set_type(Term* term, TensorType type) {
  if (term == nullptr) return;
  term->facts = facts_of_type(std::move(type));
  term->is_guessed = true;
}

/// The type of what a loop gathers from `piece`. If it never runs, runtimes differ on the sizes.
TensorType stacked(const TensorType& piece) {
  if (!piece.shape || piece.shape->size() == kMaxRank) return {piece.element};
  return {piece.element, Shape::unknown(piece.shape->size() + 1)};
}

TensorType sliced(TensorType whole, std::int64_t axis) {
  const auto rank = whole.shape ? std::ssize(*whole.shape) : 0;
  if (axis < -rank || axis >= rank) return {whole.element};
  whole.shape->erase(whole.shape->begin() + (axis < 0 ? axis + rank : axis));
  return whole;
}

std::int64_t scan_axis(const Step& step, std::size_t index) {
  const Ints* axes = step.attribute<Ints>("scan_input_axes");
  return axes != nullptr && index < axes->size() ? (*axes)[index] : 0;
}

/// Where a well-formed Loop or Scan has its states.
struct Iteration {
  Body* body;
  std::size_t state_count;
  /// Among the inputs of the step and of the body.
  std::size_t first_input;
  /// Among the body's outputs.
  std::size_t first_output;
};

std::optional<Iteration> as_iteration(const Step& step) {
  const bool is_loop = step.is({"Loop"});
  Body* const body = step.body("body");
  if (body == nullptr || (!is_loop && (!step.is({"Scan"}) || step.node.opset < 9))) return std::nullopt;
  const std::int64_t others = is_loop ? 2 : step.integer("num_scan_inputs", 0);
  if (others < 1 || others > std::ssize(step.inputs) || body->inputs.size() != step.inputs.size()) return std::nullopt;
  const Iteration iteration{body, step.inputs.size() - others, is_loop ? 2U : 0U, is_loop ? 1U : 0U};
  const std::size_t given = std::max(iteration.state_count, step.outputs.size());
  return iteration.first_output + given <= body->outputs.size() ? std::optional(iteration) : std::nullopt;
}

/// Forgets what `next` does not share with `state`, and returns whether there was anything to forget.
bool widen(TensorType& state, const TensorType& initial, const TensorType& next) {
  if (!state.shape) return false;
  if (!next.shape || next.shape->size() != state.shape->size()) {
    state.shape.reset();
    return true;
  }
  bool widened = false;
  for (std::size_t axis = 0; axis < state.shape->size(); ++axis) {
    Dim& size = (*state.shape)[axis];
    if (size != (*initial.shape)[axis] || size == (*next.shape)[axis]) continue;
    size = Dim::unknown_size();
    widened = true;
  }
  return widened;
}

bool is_well_formed_if(const Step& step) {
  const auto fits = [&step](const Body* branch) {
    return branch != nullptr && branch->inputs.empty() && branch->outputs.size() == step.outputs.size();
  };
  return step.is({"If"}) && step.input(0) != nullptr && fits(step.body("then_branch")) &&
         fits(step.body("else_branch"));
}

void leave_if(Step& step) {
  const Body* const taken = taken_branch(step);
  for (std::size_t index = 0; index < step.outputs.size(); ++index) {
    const TensorType first = type_of(step.bodies[0]->outputs[index]);
    const TensorType second = type_of(step.bodies[1]->outputs[index]);
    if (taken != nullptr) {
      set_type(step.outputs[index], type_of(taken->outputs[index]));
    } else if (first.element == second.element && first.element != ElementType::undefined) {
      set_type(step.outputs[index], either(first, second));
    }
  }
}

}  // namespace

Facts facts_of_type(TensorType type) {
  Facts facts{std::move(type)};
  if (has_tracked_contents(facts.type)) {
    facts.symbolic = Shape(static_cast<std::size_t>(facts.shape().element_count().value()));
    std::ranges::generate(*facts.symbolic, Dim::unknown_integer);
  }
  return facts;
}

Facts declared_facts(const frontend::ValueInfo& input) {
  const bool is_tensor = !input.is_sequence && !input.is_optional && input.type.element != ElementType::undefined;
  return is_tensor ? facts_of_type(input.type) : Facts();
}

bool is_untouchable(const Step& step) {
  const std::string& op = step.node.op_type;
  return op.starts_with("Random") || op == "Bernoulli" || op == "Multinomial" || op.ends_with("Dropout") ||
         op == "QuantizeLinear" || op == "DequantizeLinear";
}

Body* taken_branch(const Step& step) {
  if (!is_well_formed_if(step)) return nullptr;
  const Tensor* condition = step.input(0)->constant();
  if (condition == nullptr || condition->size() != 1) return nullptr;
  return step.body(condition->int_at(0) != 0 ? "then_branch" : "else_branch");
}

void Analysis::learn(Step& step, std::optional<Excerpt>& excerpt) {
  excerpt.reset();
  faults_.erase(&step);
  step.is_understood = false;
  step.is_call = functions_.contains({step.node.domain, step.node.op_type});
  if (step.is_call) {
    learn_call(step);
  } else if (is_imported_loosely(step) || !mapping::has_known_opset(step.node)) {
    guess_outputs(step);
  } else {
    learn_from_importer(step, excerpt);
  }
}

void Analysis::learn_from_importer(Step& step, std::optional<Excerpt>& excerpt) {
  excerpt.emplace(std::initializer_list<const Step*>{&step}, Excerpt::Constants::all_known);
  if (!excerpt->is_exact() || is_miscounted_by_runtimes(step, *excerpt)) {
    if (must_be_understood(step) && std::ranges::any_of(excerpt->problems(), is_fault))
      faults_[&step] = excerpt->problems();
    excerpt.reset();
    guess_outputs(step);
    return;
  }
  step.is_understood = true;
  const bool is_guessed =
      std::ranges::any_of(step.inputs, [](const Term* input) { return input != nullptr && input->is_guessed; });
  const bool keeps_values = !is_untouchable(step) && step.attribute<Tensor>("sparse_value") == nullptr;
  for (std::size_t index = 0; index < step.outputs.size(); ++index) {
    Term* const output = step.outputs[index];
    if (output == nullptr) continue;
    const Facts& facts = excerpt->output(index).facts();
    output->facts = keeps_values ? facts : facts_of_type(facts.type);
    output->is_guessed = is_guessed;
    if (ignores_element_type(step) && !step.is({"Shape"}))
      output->facts.type.element = step.input(0)->facts.type.element;
    compute_if_cheap(output->facts);
  }
}

/// The call stays, but what its body computes is no secret.
void Analysis::learn_call(Step& step) {
  frontend::Model model;
  frontend::Node& call = model.graph.nodes.emplace_back(step.node);
  const auto add_ports = [](const Terms& terms, char letter, std::vector<std::string>& names,
                            std::vector<frontend::ValueInfo>& ports) {
    for (const Term* term : terms) {
      names.push_back(term != nullptr ? letter + std::to_string(names.size()) : "");
      if (term != nullptr) ports.push_back({names.back()});
    }
  };
  add_ports(step.inputs, 'i', call.inputs, model.graph.inputs);
  add_ports(step.outputs, 'o', call.outputs, model.graph.outputs);
  frontend::inline_calls(model, functions_);

  Draft inlined(model.graph);
  auto parameter = inlined.main().inputs.begin();
  for (const Term* argument : step.inputs) {
    if (argument != nullptr) (*parameter++)->facts = argument->facts;
  }
  Analysis(functions_).learn_body(inlined.main());
  guess_outputs(step);
  auto result = inlined.main().outputs.begin();
  for (Term* output : step.outputs) {
    if (output == nullptr) continue;
    if ((*result)->is_typed()) output->facts = (*result)->facts;
    ++result;
  }
}

void Analysis::learn_body(Body& body) {
  std::optional<Excerpt> excerpt;
  for (Step* step : body.steps) {
    update_inputs(*step);
    if (step->bodies.empty()) {
      learn(*step, excerpt);
      continue;
    }
    enter(*step);
    for (Body* inner : step->bodies) learn_body(*inner);
    leave(*step);
  }
}

/// A size of a state is known only if the body, given that size, gives it back.
void Analysis::settle_states(Body& body, Types states, std::size_t first_input, std::size_t first_output) {
  // Each trial goes through the loops within, so their number multiplies with depth.
  constexpr int kMostTrials = 3;
  constexpr std::size_t kDeepestTrial = 3;
  const Types initial = states;
  const auto assume = [&] {
    for (std::size_t index = 0; index < states.size(); ++index)
      set_type(body.inputs[first_input + index], states[index]);
  };
  for (int trial = 0; trial < kMostTrials && trials_open_ < kDeepestTrial && !states.empty(); ++trial) {
    assume();
    ++trials_open_;
    learn_body(body);
    --trials_open_;
    bool widened = false;
    for (std::size_t index = 0; index < states.size(); ++index) {
      widened = widen(states[index], initial[index], type_of(body.outputs[first_output + index])) || widened;
    }
    if (!widened) return;
  }
  for (TensorType& state : states) state.shape.reset();
  assume();
}

void Analysis::enter(Step& step) {
  step.is_call = functions_.contains({step.node.domain, step.node.op_type});
  const std::optional<Iteration> iteration = as_iteration(step);
  if (!iteration) return;
  const auto [body, state_count, first_input, first_output] = *iteration;
  // A Loop's counter and condition are scalars or lists of one, as the body declares.
  for (std::size_t index = 0; index < first_input; ++index) {
    const TensorType& declared = body->source->inputs[index].type;
    set_type(body->inputs[index], {index == 0 ? ElementType::i64 : ElementType::boolean,
                                   index == 0 && declared.is_static() ? declared.shape : std::nullopt});
  }
  for (std::size_t index = first_input + state_count; index < step.inputs.size(); ++index) {
    set_type(body->inputs[index], sliced(type_of(step.inputs[index]), scan_axis(step, index - state_count)));
  }
  Types states;
  for (std::size_t index = 0; index < state_count; ++index) states.push_back(type_of(step.inputs[first_input + index]));
  settle_states(*body, std::move(states), first_input, first_output);
}

void Analysis::leave(Step& step) {
  guess_outputs(step);
  if (is_well_formed_if(step)) leave_if(step);
  const std::optional<Iteration> iteration = as_iteration(step);
  if (!iteration) return;
  const auto [body, state_count, first_input, first_output] = *iteration;
  for (std::size_t index = 0; index < step.outputs.size(); ++index) {
    const TensorType type = index < state_count ? type_of(body->inputs[first_input + index])
                                                : stacked(type_of(body->outputs[first_output + index]));
    if (type.element != ElementType::undefined) set_type(step.outputs[index], type);
  }
}

std::vector<Problem> Analysis::faults_of(const Step& step) const {
  const auto found = faults_.find(&step);
  return found != faults_.end() ? found->second : std::vector<Problem>();
}

}  // namespace onnx2ir::editing
