#include "ir/layers/convolution.hpp"
#include "runtime/helpers/gemm.hpp"
#include "runtime/helpers/numbers.hpp"
#include "runtime/helpers/sliding.hpp"
#include "runtime/helpers/vector.hpp"
#include "runtime/kernel.hpp"

namespace onnx2ir::runtime {
namespace {

using Runs = std::vector<Sliding::Run>;

/// Calls `work` with the step as a constant where it is a common one, so that its loops are vectorised.
template <class T, class Work>
void with_step(std::int64_t step, const Work& work) {
  if constexpr (std::is_same_v<T, float>) {
    if (step == 1) return vectorised([&] { work(std::integral_constant<std::int64_t, 1>{}); });
    if (step == 2) return vectorised([&] { work(std::integral_constant<std::int64_t, 2>{}); });
  }
  work(step);
}

/// One group of one image at a time; these are numbered together as `part`.
template <class T>
class Convolver {
 public:
  Convolver(const Convolution& layer, const Call& call, Tensor& y)
      : session_(call.session()),
        sliding_(layer.window, call[0].shape(), y.shape()),
        in_(call[0].values<T>().data()),
        weights_(call[1].values<T>().data()),
        out_(y.writable<T>().data()),
        groups_(layer.groups),
        parts_(y.shape()[0] * groups_),
        channels_(call[1].shape()[1]),
        filters_(y.shape()[1] / groups_),
        taps_(sliding_.tap_count()),
        pixels_(sliding_.pixel_count()),
        positions_(sliding_.position_count()) {}

  void run() const {
    if (sliding_.is_pointwise()) {
      for (std::int64_t part = 0; part < parts_; ++part) {
        multiply_add(session_, weights(part), {image(part), channels_, pixels_}, output(part), positions_);
      }
    } else if (channels_ == 1 && filters_ == 1) {
      run_depthwise();
    } else {
      run_unfolded();
    }
  }

 private:
  const T* image(std::int64_t part) const { return in_ + part * channels_ * pixels_; }
  T* output(std::int64_t part) const { return out_ + part * filters_ * positions_; }
  Matrix<T> weights(std::int64_t part) const {
    return {weights_ + part % groups_ * filters_ * channels_ * taps_, filters_, channels_ * taps_};
  }

  void run_depthwise() const {
    const Runs runs = sliding_.runs(0, positions_);
    with_step<T>(sliding_.step(), [&](auto step) {
      for (std::int64_t part = 0; part < parts_; ++part) {
        const T* const filter = weights(part).data;
        for (const Sliding::Run run : runs) {
          const T weight = filter[run.tap];
          const T* __restrict const from = image(part) + run.pixel;
          T* __restrict const to = output(part) + run.position;
          for (std::int64_t at = 0; at < run.length; ++at) to[at] += weight * from[at * step];
        }
      }
    });
  }

  /// Copies what the window sees at each position into a column, which makes the convolution a matrix product.
  void run_unfolded() const {
    const std::int64_t depth = channels_ * taps_;
    const std::int64_t block = sliding_.block_size(depth);
    Tensor scratch = session_.allocate(element_type_of<T>(), {depth, block});
    T* const columns = scratch.writable<T>().data();
    for (std::int64_t first = 0; first < positions_; first += block) {
      const std::int64_t count = std::min(block, positions_ - first);
      const Runs runs = sliding_.runs(first, count);
      std::fill_n(columns, depth * count, T{});
      for (std::int64_t part = 0; part < parts_; ++part) {
        unfold(image(part), runs, count, columns);
        multiply_add(session_, weights(part), {columns, depth, count}, output(part) + first, positions_);
      }
    }
  }

  void unfold(const T* image, const Runs& runs, std::int64_t count, T* columns) const {
    with_step<T>(sliding_.step(), [&](auto step) {
      for (std::int64_t channel = 0; channel < channels_; ++channel) {
        for (const Sliding::Run run : runs) {
          const T* __restrict const from = image + channel * pixels_ + run.pixel;
          T* __restrict const to = columns + (channel * taps_ + run.tap) * count + run.position;
          for (std::int64_t at = 0; at < run.length; ++at) to[at] = from[at * step];
        }
      }
    });
  }

  Session& session_;
  Sliding sliding_;
  const T* in_;
  const T* weights_;
  T* out_;
  std::int64_t groups_;
  std::int64_t parts_;
  /// These two count within one group.
  std::int64_t channels_;
  std::int64_t filters_;
  std::int64_t taps_;
  std::int64_t pixels_;
  std::int64_t positions_;
};

Tensors compute(const Convolution& layer, const Call& call) {
  Tensor y = call.allocate_output();
  with_float(y.element(), [&]<class T>(T) {
    fill_with_bias<T>(y, call.optional(2));
    Convolver<T>(layer, call, y).run();
  });
  return {y};
}

}  // namespace

extern const Kernel convolution_kernel = kernel_of<Convolution, compute>(Elements::numbers);

}  // namespace onnx2ir::runtime
