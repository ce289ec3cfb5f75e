#include "converter/targets/target.hpp"

#include <array>

#include "support/error.hpp"

namespace onnx2ir {
namespace {

constexpr std::array kTargets{
    Target{{kClassicRelease, kClassicRelease}, 7},
    Target{{kLatestRelease}, 11},
};

}  // namespace

std::string to_string(Release release) { return fmt::format("{}.{}", release.year, release.update); }

std::span<const Target> all_targets() { return kTargets; }

const Target& default_target() { return kTargets.back(); }

const Target* target_with_ir_version(std::string_view version) {
  require(version == "11" || version == "7", "must be 11 or 7");
  return version == "7" ? &kTargets.front() : &default_target();
}

}  // namespace onnx2ir
