#include "runtime/helpers/recurrence.hpp"

#include <algorithm>

#include "runtime/helpers/gemm.hpp"
#include "runtime/helpers/numbers.hpp"

namespace onnx2ir::runtime {
namespace {

/// Every vector here is [N, S], flat.
template <class T>
class Step {
 public:
  Step(Session& session, const RecurrentCell& cell, std::span<const Tensor> inputs)
      : session_(session), cell_(cell), inputs_(inputs), batch_(inputs[0].shape()[0]), hidden_(inputs[1].values<T>()) {}

  Tensors rnn() const { return {state(activated(0, sum(0, hidden_)))}; }

  Tensors gru() const {
    const Vector update = activated(0, sum(0, hidden_));
    Vector reset = activated(0, sum(1, hidden_));
    Vector next;
    if (cell_.linear_before_reset) {
      next = from_input(2);
      Vector recalled = bias(3);
      add_product(hidden_, weights(1), 2, recalled);
      for (std::size_t at = 0; at < next.size(); ++at) next[at] += reset[at] * recalled[at];
    } else {
      for (std::size_t at = 0; at < reset.size(); ++at) reset[at] *= hidden_[at];
      next = sum(2, reset);
    }
    next = activated(1, std::move(next));
    for (std::size_t at = 0; at < next.size(); ++at) next[at] = (1 - update[at]) * next[at] + update[at] * hidden_[at];
    return {state(next)};
  }

  Tensors lstm() const {
    const Vector forget = activated(0, sum(0, hidden_));
    const Vector admit = activated(0, sum(1, hidden_));
    Vector memory = activated(1, sum(2, hidden_));
    Vector output = activated(0, sum(3, hidden_));
    const std::span previous = inputs_[2].template values<T>();
    for (std::size_t at = 0; at < memory.size(); ++at) {
      memory[at] = forget[at] * previous[at] + admit[at] * memory[at];
      output[at] *= activate(2, memory[at]);
    }
    return {state(output), state(memory)};
  }

 private:
  using Vector = std::vector<T>;

  /// W, R or B.
  const Tensor& weights(std::size_t which) const { return inputs_[cell_.state_count() + 1 + which]; }

  Vector bias(std::int64_t gate) const {
    const std::span row = weights(2).template values<T>().subspan(gate * cell_.hidden_size, cell_.hidden_size);
    Vector rows;
    rows.reserve(hidden_.size());
    for (std::int64_t item = 0; item < batch_; ++item) rows.insert(rows.end(), row.begin(), row.end());
    return rows;
  }

  void add_product(std::span<const T> x, const Tensor& all_gates, std::int64_t gate, Vector& sums) const {
    const std::int64_t size = cell_.hidden_size;
    const std::int64_t depth = all_gates.shape()[1];
    const Matrix<T> one_gate{all_gates.values<T>().data() + gate * size * depth, size, depth};
    multiply_add<T>(session_, {x.data(), batch_, depth}, one_gate.transposed(), sums.data(), size);
  }

  Vector from_input(std::int64_t gate) const {
    Vector sums = bias(gate);
    add_product(inputs_[0].template values<T>(), weights(0), gate, sums);
    return sums;
  }

  Vector sum(std::int64_t gate, std::span<const T> hidden) const {
    Vector sums = from_input(gate);
    add_product(hidden, weights(1), gate, sums);
    return sums;
  }

  T activate(std::size_t which, T x) const {
    if (cell_.activations[which] == Activation::Function::sigmoid) return 1 / (1 + std::exp(-x));
    return cell_.activations[which] == Activation::Function::tanh ? std::tanh(x) : std::max(x, T{});
  }

  Vector activated(std::size_t which, Vector sums) const {
    const T clip = cell_.clip;
    for (T& sum : sums) sum = activate(which, clip > 0 ? std::clamp(sum, -clip, clip) : sum);
    return sums;
  }

  Tensor state(const Vector& values) const {
    Tensor tensor = session_.allocate(inputs_[1].element(), inputs_[1].shape());
    std::ranges::copy(values, tensor.writable<T>().begin());
    return tensor;
  }

  Session& session_;
  const RecurrentCell& cell_;
  std::span<const Tensor> inputs_;
  std::int64_t batch_;
  std::span<const T> hidden_;
};

}  // namespace

Tensors recurrent_step(Session& session, const RecurrentCell& cell, std::span<const Tensor> inputs) {
  return with_float(inputs[0].element(), [&]<class T>(T) {
    const Step<T> step(session, cell, inputs);
    if (cell.kind == RecurrentCell::Kind::rnn) return step.rnn();
    return cell.kind == RecurrentCell::Kind::gru ? step.gru() : step.lstm();
  });
}

}  // namespace onnx2ir::runtime
