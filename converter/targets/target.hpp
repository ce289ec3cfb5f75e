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

/// The Inference Engine that reads the classic IR, the first tested release that reads opsets, and the newest.
inline constexpr Release kClassicRelease{2020, 4};
inline constexpr Release kFirstOpsetRelease{2021, 4};
inline constexpr Release kLatestRelease{2026, 5};

/// The tested releases from `first` to `last`, both included.
struct Releases {
  Release first = kFirstOpsetRelease;
  Release last = kLatestRelease;

  bool overlaps(const Releases& other) const { return first <= other.last && other.first <= last; }
};

/// "2022.1 to 2023.3", or "2021.4".
std::string to_string(Releases releases);

constexpr Releases until(int year, int update) { return {kFirstOpsetRelease, {year, update}}; }
inline constexpr Releases kClassic{kClassicRelease, kClassicRelease};
inline constexpr Releases kAllReleases{kClassicRelease, kLatestRelease};

/// A tested release, as the runtime that an IR is written for.
struct Target {
  Release release;
  int ir_version;
  /// The newest opset of which it has every operation that we write.
  int opset;

  bool is_classic() const { return ir_version == 7; }
  bool needs_static_shapes() const { return ir_version < 11; }
  /// Whether dynamic shapes are so little use there that given sizes are folded.
  bool folds_sizes() const { return release < Release{2022, 3}; }
  /// Where the IR has to be right: from this release on, for as long as its format is read.
  Releases releases() const { return {release, is_classic() ? release : kLatestRelease}; }
};

/// The oldest first.
std::span<const Target> all_targets();
const Target& latest_target();
/// The oldest target that reads the same format.
const Target& oldest_with_format_of(const Target& target);
/// The first target after a release that is not the newest.
const Target& target_after(Release release);

/// For "2023.3", "2024.1.0" or "latest". A release that is not tested gets the target before it, whose IR is right in
/// the one after it too. Throws, listing the releases, if there is no such one.
const Target& target_named(std::string_view name);
/// The newest target with that version. Throws if there is none.
const Target& target_with_ir_version(std::string_view version);

/// The promise that an IR for this target makes: "Runs in OpenVINO 2023.3 and later".
std::string compatibility(const Target& target);

}  // namespace onnx2ir
