#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace onnx2ir {

// The arithmetic of weight compression. A weight is (level - zero) * scale, on the grid of its group.
// The results are the same on every processor.

/// Groups that lie side by side: element `index` of group `lane` is `first[index * step + lane * lane_step]`.
struct GroupTile {
  static constexpr std::size_t kLanes = 16;

  const float* first;
  std::size_t size;
  std::size_t step;
  /// At most `kLanes`.
  std::size_t lanes;
  std::size_t lane_step;
};

/// Finds for each group the grid of 16 levels that suits it best, among a few that clip more or less.
void search_grids(const GroupTile& tile, float* scales, float* zeros);

/// Widens each range to take in the value at its place.
void widen_ranges(std::span<const float> values, float* lows, float* highs);

/// Rounds each value on the grid at its place. Adds the square of its error, and its own, to the sums at its place.
struct RoundingRun {
  std::span<const float> values;
  const float* scales;
  const float* zeros;
  float highest_level;
  std::uint8_t* levels;
  float* squared_errors;
  float* squares;
};
void round_to_levels(const RoundingRun& run);

/// Two levels to a byte, the first in the low half.
void pack_pairs(std::span<const std::uint8_t> levels, std::uint8_t* bytes);

}  // namespace onnx2ir
