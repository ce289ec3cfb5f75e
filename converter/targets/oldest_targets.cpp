#include "converter/targets/oldest_targets.hpp"

#include <algorithm>
#include <array>

namespace onnx2ir {
namespace {

// All other operators are in the classic IR. The tests hold these lists to what conversion does.
constexpr auto kNeedOpsets = std::to_array<std::string_view>({"TopK"});
constexpr auto kNeedDynamicShapes = std::to_array<std::string_view>({"NonZero"});

}  // namespace

Release oldest_release_for(std::string_view op) {
  if (std::ranges::count(kNeedDynamicShapes, op) > 0) return target_after(kFirstOpsetRelease).release;
  return std::ranges::count(kNeedOpsets, op) > 0 ? kFirstOpsetRelease : kClassicRelease;
}

}  // namespace onnx2ir
