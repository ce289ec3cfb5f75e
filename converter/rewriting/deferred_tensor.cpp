#include "converter/rewriting/deferred_tensor.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include "converter/rewriting/deferred.hpp"
#include "converter/rewriting/transpose.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/quantization.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/helpers/memory.hpp"
#include "runtime/helpers/vector.hpp"

namespace onnx2ir {
namespace {

/// Reading recurses through the pending steps, so a longer chain is computed on the spot.
constexpr std::size_t kMostPendingSteps = 16;

/// Any layer: the result is one row.
class DeferredWhole final : public Deferred {
 public:
  DeferredWhole(std::size_t size, Op op, Tensors inputs, std::size_t index)
      : Deferred(size, size, std::move(inputs)), op_(std::move(op)), index_(index) {}

 private:
  StoragePtr rows(std::size_t /*first*/, std::size_t /*count*/) const override {
    Tensors loaded;
    for (const Tensor& input : inputs()) loaded.push_back(input.window(0, input.shape()));
    return runtime::evaluate(op_, loaded).at(index_).storage();
  }

  Op op_;
  std::size_t index_;
};

/// A layer whose rows follow from the same rows of its inputs. A row has `row_rank` axes; those before the row index
/// all have size 1.
class DeferredRows final : public Deferred {
 public:
  DeferredRows(std::size_t size, std::size_t row_size, std::size_t row_rank, Op op, Tensors inputs)
      : Deferred(size, row_size, std::move(inputs)), op_(std::move(op)), row_rank_(row_rank) {}

  std::size_t window_granularity() const override {
    std::size_t step = 1;
    for (const Tensor& input : inputs()) {
      if (!has_rows(input)) continue;
      const std::size_t input_row = std::max<std::size_t>(input.byte_size() / row_count(), 1);
      step = std::max(step, (input.storage()->window_granularity() + input_row - 1) / input_row);
    }
    return step * row_size();
  }

 private:
  std::size_t row_count() const { return size() / row_size(); }
  /// False for an input that is broadcast along the rows.
  bool has_rows(const Tensor& input) const {
    return input.rank() > row_rank_ && input.shape()[input.rank() - row_rank_ - 1] != 1;
  }

  StoragePtr rows(std::size_t first, std::size_t count) const override {
    Tensors parts = inputs();
    for (Tensor& part : parts) {
      if (!has_rows(part)) continue;
      Ints shape = part.shape();
      shape[part.rank() - row_rank_ - 1] = static_cast<std::int64_t>(count);
      part = part.window(first * (part.size() / row_count()), std::move(shape));
    }
    return runtime::evaluate(op_, parts).front().storage();
  }

  Op op_;
  std::size_t row_rank_;
};

/// f32 weights times one factor per row, which is what most fusions come to. Weights in a file are seldom aligned, and
/// the general kernel would first have to copy them.
class DeferredScaling final : public Deferred {
 public:
  DeferredScaling(const Tensor& weights, const Tensor& factors)
      : Deferred(weights.byte_size(), weights.byte_size() / factors.size(), {weights, factors}) {}

  static bool suits(const Op& op, const Tensors& inputs) {
    const auto* eltwise = op.as<Eltwise>();
    if (eltwise == nullptr || eltwise->operation != Eltwise::Operation::mul) return false;
    const Tensor& weights = inputs[0];
    const Tensor& factors = inputs[1];
    return weights.element() == ElementType::f32 && weights.storage()->pending_steps() == 0 && weights.size() > 0 &&
           weights.rank() > 1 && factors.rank() == weights.rank() && factors.shape()[0] == weights.shape()[0] &&
           std::cmp_equal(factors.size(), factors.shape()[0]);
  }

 private:
  StoragePtr rows(std::size_t first, std::size_t count) const override {
    const StoragePtr source = inputs()[0].storage()->window(first * row_size(), count * row_size());
    const std::size_t length = row_size() / sizeof(float);
    Tensor result = Tensor::allocate(ElementType::f32, {static_cast<std::int64_t>(count * length)});
    const std::byte* const from = source->data();
    float* const to = result.writable<float>().data();
    const std::span<const float> factors = inputs()[1].values<float>().subspan(first, count);
    runtime::vectorised([=] {
      for (std::size_t row = 0; row < count; ++row)
        scale(from + row * length * sizeof(float), factors[row], to + row * length, length);
    });
    return result.storage();
  }

  /// Blocks of a fixed length become vector instructions at any level of optimisation that has them.
  static void scale(const std::byte* from, float factor, float* to, std::size_t length) {
    const auto scale_block = [&]<std::size_t N>(std::array<float, N> block, std::size_t at) {
      std::memcpy(block.data(), from + at * sizeof(float), sizeof(block));
      for (float& weight : block) weight *= factor;
      std::memcpy(to + at, block.data(), sizeof(block));
    };
    std::size_t at = 0;
    for (; at + 4 <= length; at += 4) scale_block(std::array<float, 4>{}, at);
    for (; at < length; ++at) scale_block(std::array<float, 1>{}, at);
  }
};

/// One pool for as long as anybody holds it.
std::shared_ptr<runtime::BufferPool> shared_pool() {
  static std::mutex mutex;
  static std::weak_ptr<runtime::BufferPool> known;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<runtime::BufferPool> pool = known.lock();
  if (!pool) known = pool = std::make_shared<runtime::BufferPool>();
  return pool;
}

/// A transposed matrix of 4-byte elements. Each band of rows takes a pass over the source, so bands are wide.
class DeferredTranspose final : public Deferred {
 public:
  explicit DeferredTranspose(const Tensor& source)
      : Deferred(source.byte_size(), static_cast<std::size_t>(source.shape()[0]) * kWidth, {source}) {}

  std::size_t window_granularity() const override { return std::max(kBandSize / row_size(), kFewestRows) * row_size(); }

  static constexpr std::size_t kWidth = 4;

 private:
  static constexpr std::size_t kBandSize = 16U << 20U;
  static constexpr std::size_t kBlockSize = 2U << 20U;
  static constexpr std::size_t kFewestRows = 16;
  static constexpr std::size_t kLongRow = 64U << 10U;
  static constexpr std::size_t kThinShare = 32;

  StoragePtr rows(std::size_t first, std::size_t count) const override {
    const Storage& source = *inputs().front().storage();
    const std::size_t height = row_size() / kWidth;
    const std::size_t stride = source.size() / height;
    const std::size_t length = count * kWidth;
    // A thin band needs so little of each long row that copying those strips costs less than mapping the rows.
    const bool is_thin = source.pending_steps() == 0 && stride >= kLongRow && length <= stride / kThinShare;
    const std::size_t pitch = is_thin ? length : stride;
    const std::size_t block_rows = std::max(std::max(kBlockSize, source.window_granularity()) / pitch, kFewestRows);
    Tensor band = allocate_band(count * row_size());
    for (std::size_t top = 0; top < height; top += block_rows) {
      const std::size_t taken = std::min(block_rows, height - top);
      const std::size_t start = top * stride + first * kWidth;
      const StoragePtr block =
          is_thin ? strips(source, start, stride, length, taken) : source.window(start, (taken - 1) * stride + length);
      transpose({block->data(), pitch}, {band.writable<std::byte>().data() + top * kWidth, row_size()}, taken, count);
    }
    return band.storage();
  }

  /// `count` runs of `length` bytes that begin `stride` apart, side by side.
  static StoragePtr strips(const Storage& source, std::size_t start, std::size_t stride, std::size_t length,
                           std::size_t count) {
    Tensor joined = Tensor::allocate(ElementType::u8, {static_cast<std::int64_t>(count * length)});
    for (std::size_t index = 0; index < count; ++index) {
      std::copy_n(source.window(start + index * stride, length)->data(), length,
                  joined.writable<std::byte>().data() + index * length);
    }
    return joined.storage();
  }

  /// Fresh memory costs as much as the transposition, so the bands that follow each other take turns in a few buffers.
  Tensor allocate_band(std::size_t size) const {
    const Ints shape{static_cast<std::int64_t>(size)};
    if (size > kBandSize || size < kBandSize / 4) return Tensor::allocate(ElementType::u8, shape);
    return {ElementType::u8, shape, pool_->take(kBandSize)->window(0, size)};
  }

  std::shared_ptr<runtime::BufferPool> pool_ = shared_pool();
};

bool works_row_by_row(const Op& op, std::size_t row_axis) {
  if (const auto* concat = op.as<Concat>()) return concat->axis > row_axis;
  return op.traits().elementwise;
}

std::shared_ptr<const Storage> make_deferred(const Op& op, Tensors inputs, std::size_t index, ElementType element,
                                             const Ints& shape) {
  const std::size_t size = byte_size(element, shape);
  const auto* permute = op.as<Permute>();
  if (permute != nullptr && permute->order == Ints{1, 0} && bit_width(element) == 8 * DeferredTranspose::kWidth) {
    return std::make_shared<DeferredTranspose>(inputs.front());
  }
  if (DeferredScaling::suits(op, inputs)) return std::make_shared<DeferredScaling>(inputs[0], inputs[1]);
  const auto rows = std::ranges::find_if(shape, [](std::int64_t dim) { return dim != 1; });
  const auto row_axis = static_cast<std::size_t>(rows - shape.begin());
  const bool packed = bit_width(element) < 8 ||
                      std::ranges::any_of(inputs, [](const Tensor& input) { return bit_width(input.element()) < 8; });
  if (size > 0 && rows != shape.end() && !packed && works_row_by_row(op, row_axis)) {
    const std::size_t row_size = size / static_cast<std::size_t>(*rows);
    return std::make_shared<DeferredRows>(size, row_size, shape.size() - row_axis - 1, op, std::move(inputs));
  }
  return std::make_shared<DeferredWhole>(size, op, std::move(inputs), index);
}

}  // namespace

Tensor deferred_tensor(const Op& op, Tensors inputs, std::size_t index, const TensorType& type) {
  Ints shape = type.shape.value_or(Shape()).to_ints();
  std::shared_ptr<const Storage> storage = make_deferred(op, std::move(inputs), index, type.element, shape);
  if (storage->pending_steps() > kMostPendingSteps) storage = storage->window(0, storage->size());
  return {type.element, std::move(shape), std::move(storage)};
}

}  // namespace onnx2ir
