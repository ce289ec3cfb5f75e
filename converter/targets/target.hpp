#pragma once

#include <compare>
#include <span>
#include <string>
#include <string_view>

namespace onnx2ir {

/// A release of OpenVINO, such as 2023.3.
struct Release {
  int year = 0;
  int update = 0;

  friend auto operator<=>(const Release&, const Release&) = default;
};

std::string to_string(Release release);

/// The Inference Engine that reads the classic IR, the first release that is tested with opsets, and the newest.
inline constexpr Release kClassicRelease{2020, 4};
inline constexpr Release kFirstOpsetRelease{2026, 5};
inline constexpr Release kLatestRelease{2026, 5};

/// The releases from `first` to `last`, both included.
struct Releases {
  Release first = kFirstOpsetRelease;
  Release last = kLatestRelease;

  bool overlaps(const Releases& other) const { return first <= other.last && other.first <= last; }
};

/// The runtime that an IR is written for.
struct Target {
  /// Where the IR has to be right.
  Releases releases;
  int ir_version;

  bool is_classic() const { return ir_version == 7; }
};

/// The oldest first.
std::span<const Target> all_targets();
const Target& default_target();
/// Throws if no target has that version.
const Target* target_with_ir_version(std::string_view version);

}  // namespace onnx2ir
