#include "ir/layers/convolution.hpp"
#include "runtime/helpers/gemm.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/sliding.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

/// The convolution backward: a matrix product gives what each input position adds to the window around it.
template <class T>
void deconvolve(const Deconvolution& layer, const Call& call, Tensor& y) {
  const Sliding sliding(layer.window, y.shape(), call[0].shape());
  const std::int64_t channels = call[0].shape()[1] / layer.groups;
  const std::int64_t filters = call[1].shape()[1];
  const std::int64_t taps = sliding.tap_count();
  const std::int64_t pixels = sliding.pixel_count();
  const std::int64_t positions = sliding.position_count();
  const std::int64_t step = sliding.step();
  const std::int64_t depth = filters * taps;
  const std::int64_t block = sliding.block_size(depth);
  Tensor scratch = call.session().allocate(y.element(), {depth, block});
  T* const columns = scratch.writable<T>().data();

  for (std::int64_t first = 0; first < positions; first += block) {
    const std::int64_t count = std::min(block, positions - first);
    const std::vector<Sliding::Run> runs = sliding.runs(first, count);
    for (std::int64_t part = 0; part < y.shape()[0] * layer.groups; ++part) {
      const Matrix<T> weights{call[1].values<T>().data() + part % layer.groups * channels * depth, channels, depth};
      const Matrix<T> x{call[0].values<T>().data() + part * channels * positions + first, channels, count, positions};
      std::fill_n(columns, depth * count, T{});
      multiply_add(call.session(), weights.transposed(), x, columns, count);
      for (std::int64_t filter = 0; filter < filters; ++filter) {
        T* const image = y.writable<T>().data() + (part * filters + filter) * pixels;
        for (const Sliding::Run run : runs) {
          const T* const from = columns + (filter * taps + run.tap) * count + run.position;
          for (std::int64_t at = 0; at < run.length; ++at) image[run.pixel + at * step] += from[at];
        }
      }
    }
  }
}

Tensors compute(const Deconvolution& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) {
    fill_with_bias<T>(y, call.optional(2));
    if (call[0].size() > 0) deconvolve<T>(layer, call, y);
  });
  return {y};
}

}  // namespace

extern const Kernel deconvolution_kernel = kernel_of<Deconvolution, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
