#include <algorithm>
#include <utility>

#include "ir/layers/ctc.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

template <class T>
void decode(const CtcGreedyDecoder& layer, const Call& call, std::size_t sequence, std::span<T> out) {
  const auto batch = static_cast<std::size_t>(call[0].shape()[1]);
  const std::int64_t classes = call[0].shape()[2];
  std::int64_t previous = -1;
  auto next = out.begin();
  for (std::size_t at = sequence; at < call[1].size() && call[1].values<T>()[at] != 0; at += batch) {
    const std::span scores = call[0].values<T>().subspan(at * classes, classes);
    const std::int64_t best = std::ranges::max_element(scores) - scores.begin();
    const bool is_repeat = std::exchange(previous, best) == best && layer.merge_repeated;
    if (best != classes - 1 && !is_repeat) *next++ = static_cast<T>(best);
  }
  std::fill(next, out.end(), -1);
}

Tensors compute(const CtcGreedyDecoder& layer, const Call& call) {
  Tensor y = call.allocate_output();
  const auto steps = static_cast<std::size_t>(call[0].shape()[0]);
  with_float(y.element(), [&]<class T>(T) {
    for (std::size_t sequence = 0; sequence < y.size() / steps; ++sequence) {
      decode(layer, call, sequence, y.writable<T>().subspan(sequence * steps, steps));
    }
  });
  return {y};
}

}  // namespace

extern const Kernel ctc_greedy_decoder_kernel = kernel_of<CtcGreedyDecoder, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
