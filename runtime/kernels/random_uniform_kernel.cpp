#include <random>

#include "ir/layers/random.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// A layer's series goes on from call to call, or every step of a loop would draw the same numbers.
std::mt19937_64& series(const RandomUniform& layer, Session& session) {
  std::any& state = session.layer_states[&layer];
  if (!state.has_value()) state = std::mt19937_64(layer.seed != 0 ? layer.seed : std::random_device()());
  return std::any_cast<std::mt19937_64&>(state);
}

Tensors compute(const RandomUniform& layer, const Call& call) {
  Tensor y = call.allocate_output();
  std::mt19937_64& engine = series(layer, call.session());
  // As many bits as a float holds exactly, so that none rounds up to 1.
  for (float& value : y.writable<float>()) value = static_cast<float>(engine() >> 40U) * 0x1p-24F;
  return {y};
}

}  // namespace

extern const Kernel random_uniform_kernel = kernel_of<RandomUniform, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
