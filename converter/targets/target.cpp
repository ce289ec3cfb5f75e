#include "converter/targets/target.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

// clang-format off
constexpr std::array kTargets{
    Target{kClassicRelease, 7, 0},
    Target{kFirstOpsetRelease, 10, 7},
    Target{{2022, 1}, 11, 8},
    Target{{2022, 3}, 11, 10},
    Target{{2023, 3}, 11, 13},
    Target{{2024, 6}, 11, 15},
    Target{{2025, 3}, 11, 16},
    Target{kLatestRelease, 11, 16},
};

/// The releases that a user may name, year by year.
constexpr std::array kKnownReleases{
    kClassic,
    Releases{kFirstOpsetRelease, kFirstOpsetRelease},
    Releases{{2022, 1}, {2022, 3}},
    Releases{{2023, 0}, {2023, 3}},
    Releases{{2024, 0}, {2024, 6}},
    Releases{{2025, 0}, {2025, 4}},
    Releases{{2026, 0}, kLatestRelease},
};
// clang-format on

/// Whether the text is that release, with or without a patch number.
bool names(std::string_view text, Release release) {
  const std::string plain = to_string(release);
  return text == plain || (text.starts_with(plain + '.') && parse_number<unsigned>(text.substr(plain.size() + 1)));
}

}  // namespace

std::string to_string(Release release) { return fmt::format("{}.{}", release.year, release.update); }

std::string to_string(Releases releases) {
  return to_string(releases.first) + (releases.first == releases.last ? "" : " to " + to_string(releases.last));
}

std::span<const Target> all_targets() { return kTargets; }

const Target& latest_target() { return kTargets.back(); }

const Target& oldest_with_format_of(const Target& target) {
  return *std::ranges::find(kTargets, target.ir_version, &Target::ir_version);
}

const Target& target_after(Release release) {
  return *std::ranges::upper_bound(kTargets, release, std::less{}, &Target::release);
}

const Target& target_named(std::string_view name) {
  if (lower_case(name) == "latest") return latest_target();
  std::vector<std::string> known;
  for (const Releases& year : kKnownReleases) {
    for (Release release = year.first; release <= year.last; ++release.update) {
      if (names(name, release)) return *(std::ranges::upper_bound(kTargets, release, {}, &Target::release) - 1);
      known.push_back(to_string(release));
    }
  }
  fail("{} is not a known release of OpenVINO; choose from {} and latest", quote(name), joined(known));
}

const Target& target_with_ir_version(std::string_view version) {
  for (const Target& target : kTargets | std::views::reverse) {
    if (std::to_string(target.ir_version) == version) return target;
  }
  fail("must be 11, 10 or 7");
}

std::string compatibility(const Target& target) {
  return fmt::format("Runs in OpenVINO {}{}", to_string(target.release), target.is_classic() ? "" : " and later");
}

}  // namespace onnx2ir
