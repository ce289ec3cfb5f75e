#include "runtime/helpers/sliding.hpp"

namespace onnx2ir::runtime {
namespace {

/// How many of 0, step, 2 * step, ... are below `limit`.
std::int64_t steps_below(std::int64_t limit, std::int64_t step) { return limit <= 0 ? 0 : (limit - 1) / step + 1; }

}  // namespace

Sliding::Sliding(const Window& window, const Ints& image, const Ints& positions)
    : window_(window.resolved(Shape(image))),
      image_(image.begin() + 2, image.end()),
      positions_(positions.begin() + 2, positions.end()) {}

std::vector<Sliding::Run> Sliding::runs(std::int64_t first, std::int64_t count) const {
  std::vector<Run> runs;
  Ints place(positions_.size());
  for (std::int64_t done = 0; done < count;) {
    std::int64_t rest = first + done;
    for (std::size_t axis = place.size(); axis-- > 0; rest /= positions_[axis]) place[axis] = rest % positions_[axis];
    const std::int64_t length = std::min(count - done, positions_.back() - place.back());
    add_runs(place, 0, {0, done, 0, length}, runs);
    done += length;
  }
  return runs;
}

void Sliding::add_runs(const Ints& place, std::size_t axis, const Run& row, std::vector<Run>& runs) const {
  const bool is_last = axis + 1 == place.size();
  const std::int64_t dilation = window_.dilations[axis];
  const std::int64_t origin = place[axis] * window_.strides[axis] - window_.pads_begin[axis];
  const std::int64_t travel = is_last ? (row.length - 1) * step() : 0;
  const std::int64_t end = std::min(window_.kernel[axis], steps_below(image_[axis] - origin, dilation));
  for (std::int64_t tap = steps_below(-origin - travel, dilation); tap < end; ++tap) {
    const std::int64_t pixel = origin + tap * dilation;
    const Run run{row.tap * window_.kernel[axis] + tap, row.position, row.pixel * image_[axis] + pixel, row.length};
    if (!is_last) {
      add_runs(place, axis + 1, run, runs);
      continue;
    }
    const std::int64_t skipped = steps_below(-pixel, step());
    const std::int64_t length = std::min(run.length, steps_below(image_[axis] - pixel, step())) - skipped;
    if (length > 0) runs.push_back({run.tap, run.position + skipped, run.pixel + skipped * step(), length});
  }
}

std::int64_t Sliding::block_size(std::int64_t depth) const {
  // The matrix product wants a few hundred columns; beyond that, the scratch memory should stay in the cache.
  constexpr std::int64_t kColumns = 224;
  constexpr std::int64_t kCachedElements = 1 << 16;
  const std::int64_t multiple =
      std::max<std::int64_t>(kCachedElements / kColumns / std::max<std::int64_t>(depth, 1), 1);
  return std::min(multiple * kColumns, position_count());
}

}  // namespace onnx2ir::runtime
