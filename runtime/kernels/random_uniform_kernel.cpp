#include <map>
#include <random>

#include "ir/layers/special.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// A series goes on from call to call, or every step of a loop would draw the same numbers.
std::mt19937_64& series(std::int64_t seed) {
  thread_local std::map<std::int64_t, std::mt19937_64> engines;
  return engines.try_emplace(seed, seed != 0 ? static_cast<std::uint64_t>(seed) : std::random_device()()).first->second;
}

Tensors compute(const RandomUniform& layer, const Call& call) {
  Tensor y = call.allocate_output();
  std::mt19937_64& engine = series(layer.seed);
  // As many bits as a float holds exactly, so that none rounds up to 1.
  for (float& value : y.writable<float>()) value = static_cast<float>(engine() >> 40U) * 0x1p-24F;
  return {y};
}

}  // namespace

extern const Kernel random_uniform_kernel = kernel_of<RandomUniform, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
