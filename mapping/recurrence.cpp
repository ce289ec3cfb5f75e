#include "mapping/recurrence.hpp"

#include "mapping/bodies.hpp"

namespace onnx2ir::mapping {
namespace {

using Kind = RecurrentCell::Kind;

/// One direction's weights that a step needs. The last two may be null.
struct StepWeights {
  Value r;
  /// What a GRU with `linear_before_reset` adds to the state's product.
  Value recalled_bias;
  Value peepholes;
};

/// One step in one direction. `sums` [N, G * S] is the input's share of every gate, with the bias.
class Step {
 public:
  Step(Builder& b, const Recurrence& network, std::int64_t direction, const StepWeights& weights)
      : b_(b), network_(network), cell_(network.layer.cell), direction_(direction), weights_(weights) {}

  Values next_states(Value sums, const Values& states) const {
    if (cell_.kind == Kind::gru) return {gru(sums, states[0])};
    const Value gates = b_.add(sums, product(states[0], weights_.r));
    return cell_.kind == Kind::rnn ? Values{gate(0, gates)} : lstm(gates, states[1]);
  }

 private:
  Value product(Value state, Value r) const {
    return b_.matmul(network_.before_product ? network_.before_product(b_, state) : state, r, false, true);
  }

  Values pieces(Value x, std::int64_t axis, std::size_t count) const {
    return b_.split(x, axis, Ints(count, cell_.hidden_size));
  }

  Value activated(std::size_t which, Value x) const {
    return network_.activations.at(static_cast<std::size_t>(direction_) * cell_.activations.size() + which)(b_, x);
  }

  Value gate(std::size_t which, Value sum) const {
    return activated(which, cell_.clip > 0 ? b_.emit(Clamp{-cell_.clip, cell_.clip}, {sum}) : sum);
  }

  Value gru(Value sums, Value hidden) const {
    const Values given = pieces(sums, 1, 3);
    const Values r = pieces(weights_.r, 0, 3);
    const Value update = gate(0, b_.add(given[0], product(hidden, r[0])));
    const Value reset = gate(0, b_.add(given[1], product(hidden, r[1])));
    const Value recalled = cell_.linear_before_reset
                               ? b_.mul(reset, b_.add(product(hidden, r[2]), weights_.recalled_bias))
                               : product(b_.mul(reset, hidden), r[2]);
    const Value candidate = gate(1, b_.add(given[2], recalled));
    const Value admitted = b_.mul(b_.sub(1, update), candidate);
    return b_.add(admitted, b_.mul(update, hidden));
  }

  Values lstm(Value gates, Value memory) const {
    const Values sums = pieces(gates, 1, 4);
    const Values peepholes = weights_.peepholes ? pieces(weights_.peepholes, 0, 3) : Values(3);
    const auto peeping = [this](Value sum, Value peephole, Value seen) {
      return gate(0, peephole ? b_.add(sum, b_.mul(peephole, seen)) : sum);
    };
    const Value admit = peeping(sums[1], peepholes[0], memory);
    const Value forget = network_.couples_gates ? b_.sub(1, admit) : peeping(sums[0], peepholes[2], memory);
    const Value kept = b_.mul(forget, memory);
    const Value next = b_.add(kept, b_.mul(admit, gate(1, sums[2])));
    const Value output = peeping(sums[3], peepholes[1], next);
    return {b_.mul(output, activated(2, next)), next};
  }

  Builder& b_;
  const Recurrence& network_;
  const RecurrentCell& cell_;
  std::int64_t direction_;
  StepWeights weights_;
};

/// x's share of every gate, with the bias.
Value input_sums(Builder& b, const RecurrentCell& cell, Value x, Value w, Value bias) {
  const Value product = b.matmul(x, w, false, true);
  return b.add(product, b.slice(bias, 0, 0, cell.gate_count() * cell.hidden_size));
}

Value recalled_bias(Builder& b, const RecurrentCell& cell, Value bias) {
  return cell.linear_before_reset ? b.slice(bias, 0, 3 * cell.hidden_size, 4 * cell.hidden_size) : Value();
}

/// Returns y [N, T, S] and the last states [N, S]. `lengths` is [N, 1] or null.
///
/// A sample's states stand still on the steps beyond its length. Going backward those come first, so that the sample
/// starts at its own last element without having to be moved.
Values one_direction(Builder& b, const Recurrence& network, std::int64_t direction, const Values& inputs, Value lengths,
                     Value peepholes) {
  const RecurrentCell& cell = network.layer.cell;
  const std::size_t count = cell.state_count();
  const bool backward = network.layer.direction == RecurrentSequence::Direction::reverse || direction == 1;
  const auto share = [&](Value all, std::int64_t axis) {
    return all ? b.squeeze(b.slice(all, axis, direction, direction + 1), {axis}) : Value();
  };
  const Value bias = share(inputs[count + 3], 0);
  const Value sums = input_sums(b, cell, inputs[0], share(inputs[count + 1], 0), bias);
  const Value steps = as_scalar(b, b.dim(sums, 1));
  LoopOperands operands{
      steps,
      {},
      {},
      {sums, steps, lengths, share(inputs[count + 2], 0), recalled_bias(b, cell, bias), share(peepholes, 0)}};
  for (std::size_t state = 1; state <= count; ++state) operands.states.push_back(share(inputs[state], 1));

  Values results = emit_loop(b, operands, [&](Builder& body, Value step, const Values& states, const Values& known) {
    const Value time = backward ? body.sub(body.sub(known[1], 1), step) : step;
    LoopStep next{Step(body, network, direction, {known[3], known[4], known[5]})
                      .next_states(body.gather(known[0], time, 1), states)};
    next.scans = {next.states[0]};
    if (!lengths) return next;
    const Value active = body.less(time, known[2]);
    next.scans[0] = body.select(active, next.scans[0], 0);
    for (std::size_t state = 0; state < count; ++state)
      next.states[state] = body.select(active, next.states[state], states[state]);
    return next;
  });
  const Value y = backward ? b.slice(results.back(), 0, -1, -Builder::kToTheEnd, -1) : results.back();
  results.pop_back();
  // As in ONNX Runtime, a sample of length 0 ends with zeros, not with its initial states.
  for (Value& state : results) state = lengths ? b.select(b.less(0, lengths), state, 0) : state;
  results.insert(results.begin(), b.swap_axes(y, 0, 1));
  return results;
}

}  // namespace

Recurrence Recurrence::of(const RecurrentSequence& layer) {
  Recurrence network{layer};
  for (std::int64_t direction = 0; direction < layer.direction_count(); ++direction) {
    for (const Activation::Function function : layer.cell.activations) {
      network.activations.emplace_back([function](Builder& b, Value x) { return b.apply(function, x); });
    }
  }
  return network;
}

Values Recurrence::emit_sequence(Builder& b, const Values& inputs, Value lengths, Value peepholes) const {
  Values operands = inputs;
  if (before_product) operands[0] = before_product(b, operands[0]);
  if (lengths) lengths = b.unsqueeze(b.cast(lengths, ElementType::i64), {1});
  std::vector<Values> pieces(1 + layer.cell.state_count());
  for (std::int64_t direction = 0; direction < layer.direction_count(); ++direction) {
    const Values results = one_direction(b, *this, direction, operands, lengths, peepholes);
    for (std::size_t index = 0; index < results.size(); ++index)
      pieces[index].push_back(b.unsqueeze(results[index], {1}));
  }
  Values outputs;
  for (const Values& directions : pieces) outputs.push_back(b.concat(directions, 1));
  return outputs;
}

Values Recurrence::emit_cell(Builder& b, const Values& inputs) const {
  const auto weights = inputs.end() - 3;
  const Value sums = input_sums(b, layer.cell, inputs[0], weights[0], weights[2]);
  const Step step(b, *this, 0, {weights[1], recalled_bias(b, layer.cell, weights[2])});
  return step.next_states(sums, {inputs.begin() + 1, weights});
}

}  // namespace onnx2ir::mapping
