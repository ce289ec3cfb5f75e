#include "converter/compress/rounding.hpp"
#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <tuple>
#include <vector>
#include "runtime/helpers/vector.hpp"

namespace onnx2ir {
namespace {

using Lanes = std::array<float, GroupTile::kLanes>;

constexpr float kTop = 15;

/// In the forms that become single vector instructions. NaN gives `low`.
float within(float value, float low, float high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

float square(float value) { return value * value; }

/// Halves go to the even neighbour. For magnitudes below 2^22.
float nearest(float value) {
  constexpr float kNoFraction = 0x1.8p23F;
  return (value + kNoFraction) - kNoFraction;
}

/// The compiler vectorises such loops only if it knows that their arrays lie apart.
void widen(std::size_t count, const float* __restrict values, float* __restrict lows, float* __restrict highs) {
  for (std::size_t at = 0; at < count; ++at) {
    lows[at] = values[at] < lows[at] ? values[at] : lows[at];
    highs[at] = values[at] > highs[at] ? values[at] : highs[at];
  }
}

/// The parts of a group's range that the candidates cut off at its low and its high end.
constexpr auto kClippings = std::to_array<std::pair<float, float>>(
    {{0, 0}, {0.02F, 0}, {0, 0.02F}, {0.02F, 0.02F}, {-0.02F, 0}, {0, -0.02F}, {-0.02F, -0.02F}, {0.04F, 0.04F}});

/// Least squares would clip the largest weights and shrink them all, which harms a language model more than plain
/// rounding does. So errors count to the fourth power, and the scale leaves the error at right angles to the weights.
void search_lanes(const std::vector<Lanes>& weights, Lanes& scales, Lanes& zeros) {
  Lanes low{};
  Lanes high{};
  for (const Lanes& row : weights) widen(row.size(), row.data(), low.data(), high.data());
  Lanes least;
  least.fill(std::numeric_limits<float>::infinity());
  for (const auto& [below, above] : kClippings) {
    const float kept = 1 - below - above;
    Lanes inverse{};
    Lanes zero{};
    for (std::size_t lane = 0; lane < zero.size(); ++lane) {
      const float range = high[lane] - low[lane];
      inverse[lane] = kTop / (range * kept + std::numeric_limits<float>::min() * 32);
      zero[lane] = nearest(within(-(low[lane] + range * below) * inverse[lane], 0, kTop));
    }
    Lanes errors{};
    Lanes products{};
    Lanes squares{};
    for (const Lanes& row : weights) {
      for (std::size_t lane = 0; lane < row.size(); ++lane) {
        const float exact = row[lane] * inverse[lane];
        const float steps = within(nearest(exact), -zero[lane], kTop - zero[lane]);
        errors[lane] += square(square(steps - exact));
        products[lane] += steps * exact;
        squares[lane] += square(exact);
      }
    }
    for (std::size_t lane = 0; lane < zero.size(); ++lane) {
      const float error = errors[lane] * square(square(kept));
      const float scale = squares[lane] / (products[lane] > 0 ? products[lane] : 1) / inverse[lane];
      const bool is_better = error < least[lane];
      scales[lane] = is_better ? scale : scales[lane];
      zeros[lane] = is_better ? zero[lane] : zeros[lane];
      least[lane] = is_better ? error : least[lane];
    }
  }
}

void round_all(const RoundingRun& run, std::uint8_t* __restrict levels, float* __restrict errors,
               float* __restrict squares) {
  const auto [values, scales, zeros, top] = std::tuple(run.values, run.scales, run.zeros, run.highest_level);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const float level = nearest(within(values[at] / scales[at] + zeros[at], 0, top));
    const float error = (level - zeros[at]) * scales[at] - values[at];
    levels[at] = static_cast<std::uint8_t>(static_cast<std::int32_t>(level));
    errors[at] += error * error;
    squares[at] += values[at] * values[at];
  }
}

}  // namespace

void search_grids(const GroupTile& tile, float* scales, float* zeros) {
  std::vector<Lanes> weights(tile.size);
  Lanes found_scales{};
  Lanes found_zeros{};
  runtime::vectorised([&] {
    for (std::size_t index = 0; index < tile.size; ++index) {
      const float* const row = tile.first + index * tile.step;
      if (tile.lane_step == 1 && tile.lanes == GroupTile::kLanes) {
        std::memcpy(weights[index].data(), row, sizeof(Lanes));
      } else {
        for (std::size_t lane = 0; lane < tile.lanes; ++lane) weights[index][lane] = row[lane * tile.lane_step];
      }
    }
    search_lanes(weights, found_scales, found_zeros);
  });
  std::copy_n(found_scales.begin(), tile.lanes, scales);
  std::copy_n(found_zeros.begin(), tile.lanes, zeros);
}

void widen_ranges(std::span<const float> values, float* lows, float* highs) {
  runtime::vectorised([=] { widen(values.size(), values.data(), lows, highs); });
}

void round_to_levels(const RoundingRun& run) {
  runtime::vectorised([&run] { round_all(run, run.levels, run.squared_errors, run.squares); });
}

void pack_pairs(std::span<const std::uint8_t> levels, std::uint8_t* bytes) {
  runtime::vectorised([=] {
    const std::uint8_t* const from = levels.data();
    std::uint8_t* const to = bytes;
    const std::size_t count = levels.size() / 2;
    for (std::size_t at = 0; at < count; ++at)
      to[at] = static_cast<std::uint8_t>(from[2 * at] | from[2 * at + 1] << 4U);
  });
  if (levels.size() % 2 != 0) bytes[levels.size() / 2] = levels.back();
}

}  // namespace onnx2ir
