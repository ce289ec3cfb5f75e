#include "converter/compress/quantized_matrix.hpp"
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <thread>
#include <utility>
#include "converter/compress/rounding.hpp"
#include "converter/rewriting/deferred.hpp"
#include "runtime/helpers/convert.hpp"
#include "support/parallel.hpp"

namespace onnx2ir {
namespace {

/// In weights. Such a window stays in the processor's cache.
constexpr std::size_t kWindowWeights = 128U << 10U;
/// What the threads that search for grids may hold together, in weights.
constexpr std::size_t kWeightsInFlight = 2U << 20U;
/// The smallest f16, since a scale of 0 would divide by zero.
constexpr float kSmallestScale = 0x1p-24F;

Ints list_shape(std::size_t count) { return {static_cast<std::int64_t>(count)}; }

Tensor packed(ElementType element, std::span<const std::uint8_t> levels) {
  Tensor result = Tensor::allocate(element, list_shape(levels.size()));
  if (element == ElementType::u4) {
    pack_pairs(levels, result.writable<std::uint8_t>().data());
  } else {
    std::ranges::copy(levels, result.writable<std::uint8_t>().begin());
  }
  return result;
}

}  // namespace

/// One of the three tensors, whose rows `compute` makes from the grids.
class QuantizedMatrix::Part final : public Deferred {
 public:
  using Compute = std::function<Tensor(const Grids&, std::size_t first, std::size_t count)>;

  Part(std::shared_ptr<QuantizedMatrix> matrix, std::size_t size, std::size_t row_size, Compute compute)
      : Deferred(size, row_size, {matrix->weights_}), matrix_(std::move(matrix)), compute_(std::move(compute)) {
    matrix_->total_bytes_ += size;
  }

 private:
  StoragePtr rows(std::size_t first, std::size_t count) const override {
    return compute_(*matrix_->grids(count * row_size()), first, count).storage();
  }

  std::shared_ptr<QuantizedMatrix> matrix_;
  Compute compute_;
};

QuantizedMatrix::QuantizedMatrix(Tensor weights, const Grouping& grouping, std::string owner)
    : weights_(std::move(weights)), grouping_(grouping), owner_(std::move(owner)) {}

QuantizedMatrix::Parts QuantizedMatrix::parts() {
  const ElementType element = grouping_.levels;
  const ElementType scale_type = element == ElementType::u4 ? ElementType::f16 : ElementType::f32;
  const auto part = [this](ElementType type, std::size_t count, std::size_t step, Part::Compute compute) {
    return Tensor(type, list_shape(count),
                  std::make_shared<Part>(shared_from_this(), byte_size(type, list_shape(count)),
                                         byte_size(type, list_shape(step)), std::move(compute)));
  };
  // So many rows of the matrix fill whole bytes.
  const std::size_t rows = element == ElementType::u4 && grouping_.columns % 2 != 0 ? 2 : 1;
  return {part(element, weights_.size(), rows * grouping_.columns,
               [this, rows](const Grids& grids, std::size_t first, std::size_t count) {
                 return levels(grids, first * rows, count * rows);
               }),
          part(element, group_count(), group_count(),
               [element](const Grids& grids, std::size_t, std::size_t) {
                 std::vector<std::uint8_t> zeros(grids.zeros.size());
                 std::ranges::transform(grids.zeros, zeros.begin(),
                                        [](float zero) { return static_cast<std::uint8_t>(zero); });
                 return packed(element, zeros);
               }),
          part(scale_type, group_count(), group_count(), [scale_type](const Grids& grids, std::size_t, std::size_t) {
            return runtime::convert(Tensor::of(list_shape(grids.scales.size()), grids.scales), scale_type);
          })};
}

double QuantizedMatrix::relative_error() const { return squares_ > 0 ? std::sqrt(squared_errors_ / squares_) : 0; }

Tensor QuantizedMatrix::floats(std::size_t first_row, std::size_t row_count) const {
  return runtime::convert(weights_.window(first_row * grouping_.columns, list_shape(row_count * grouping_.columns)),
                          ElementType::f32);
}

/// With 256 levels there is little to gain by clipping, so a grid spans its group and 0.
QuantizedMatrix::Grids QuantizedMatrix::spanning_grids() const {
  constexpr std::size_t kPiece = 64;
  const auto [element, rows, columns, runs_down, group_size] = grouping_;
  std::vector<float> lows(group_count());
  std::vector<float> highs(group_count());
  const std::size_t step = std::max<std::size_t>(kWindowWeights / columns, 1);
  for (std::size_t top = 0; top < rows; top += step) {
    const Tensor window = floats(top, std::min(step, rows - top));
    for (std::size_t row = top; row < std::min(top + step, rows); ++row) {
      const std::span<const float> values = window.values<float>().subspan((row - top) * columns, columns);
      if (runs_down) {
        widen_ranges(values, lows.data(), highs.data());
        continue;
      }
      std::array<float, kPiece> low{};
      std::array<float, kPiece> high{};
      for (std::size_t at = 0; at < columns; at += kPiece)
        widen_ranges(values.subspan(at, std::min(kPiece, columns - at)), low.data(), high.data());
      lows[row] = std::ranges::min(low);
      highs[row] = std::ranges::max(high);
    }
  }
  Grids grids;
  for (std::size_t group = 0; group < lows.size(); ++group) {
    const float scale =
        grids.scales.emplace_back(std::max(highs[group] / 255 - lows[group] / 255, std::numeric_limits<float>::min()));
    grids.zeros.push_back(std::isfinite(scale) ? std::min(std::nearbyint(-lows[group] / scale), 255.F) : 0);
  }
  return grids;
}

QuantizedMatrix::Grids QuantizedMatrix::searched_grids() const {
  const std::size_t size = grouping_.group_size;
  const std::size_t columns = grouping_.columns;
  const std::size_t band_rows = grouping_.runs_down ? size : std::max<std::size_t>(kWindowWeights / columns, 1);
  const std::size_t threads = std::clamp<std::size_t>(kWeightsInFlight / (band_rows * columns), 1,
                                                      std::max(std::thread::hardware_concurrency(), 1U));
  Grids grids{std::vector<float>(group_count()), std::vector<float>(group_count())};
  in_parallel((grouping_.rows + band_rows - 1) / band_rows, threads, [&](std::size_t band) {
    const Tensor window = floats(band * band_rows, std::min(band_rows, grouping_.rows - band * band_rows));
    const std::size_t first = band * band_rows * columns / size;
    const std::size_t count = window.size() / size;
    const std::size_t lane_step = grouping_.runs_down ? 1 : size;
    for (std::size_t group = 0; group < count; group += GroupTile::kLanes) {
      search_grids({window.values<float>().data() + group * lane_step, size, grouping_.runs_down ? columns : 1,
                    std::min(GroupTile::kLanes, count - group), lane_step},
                   &grids.scales[first + group], &grids.zeros[first + group]);
    }
  });
  // The levels are found for the scales as they will be stored. OpenVINO multiplies the two in f16.
  for (float& scale : grids.scales) scale = std::max(scale, kSmallestScale);
  if (std::ranges::max(grids.scales) * 15 > highest_value(ElementType::f16)) {
    throw Error(owner_ + ": its weights are too large for int4", "use --compress-weights int8");
  }
  const Tensor stored = runtime::convert(
      runtime::convert(Tensor::of(list_shape(group_count()), grids.scales), ElementType::f16), ElementType::f32);
  std::ranges::copy(stored.values<float>(), grids.scales.begin());
  return grids;
}

std::shared_ptr<const QuantizedMatrix::Grids> QuantizedMatrix::grids(std::size_t bytes) {
  const std::scoped_lock held(grids_lock_);
  if (!grids_)
    grids_ = std::make_shared<const Grids>(grouping_.levels == ElementType::u4 ? searched_grids() : spanning_grids());
  given_bytes_ += bytes;
  if (given_bytes_ < total_bytes_) return grids_;
  given_bytes_ = 0;
  return std::exchange(grids_, nullptr);
}

Tensor QuantizedMatrix::levels(const Grids& grids, std::size_t first_row, std::size_t row_count) {
  const auto [element, rows, columns, runs_down, group_size] = grouping_;
  std::vector<std::uint8_t> found(row_count * columns);
  std::vector<float> scales(columns);
  std::vector<float> zeros(columns);
  std::vector<float> errors(columns);
  std::vector<float> squares(columns);
  RoundingRun run{{},      scales.data(), zeros.data(),  static_cast<float>(highest_value(element)),
                  nullptr, errors.data(), squares.data()};
  const std::size_t step = std::max<std::size_t>(kWindowWeights / columns, 1);
  Tensor window;
  for (std::size_t at = 0; at < row_count; ++at) {
    const std::size_t row = first_row + at;
    if (at % step == 0) window = floats(row, std::min(step, row_count - at));
    if (runs_down) {
      run.scales = &grids.scales[row / group_size * columns];
      run.zeros = &grids.zeros[row / group_size * columns];
    }
    for (std::size_t column = 0; !runs_down && column < columns; column += group_size) {
      const std::size_t group = (row * columns + column) / group_size;
      std::fill_n(&scales[column], group_size, grids.scales[group]);
      std::fill_n(&zeros[column], group_size, grids.zeros[group]);
    }
    run.values = window.values<float>().subspan(at % step * columns, columns);
    run.levels = &found[at * columns];
    round_to_levels(run);
  }
  const double sum = std::accumulate(squares.begin(), squares.end(), 0.0);
  if (!std::isfinite(sum))
    throw Error(owner_ + ": its weights hold NaN, or values that are infinite or too large to compress");
  squares_ += sum;
  squared_errors_ += std::accumulate(errors.begin(), errors.end(), 0.0);
  return packed(element, found);
}

}  // namespace onnx2ir
