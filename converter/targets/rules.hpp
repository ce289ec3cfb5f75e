#pragma once

#include <cstdint>
#include <span>

#include <optional>
#include "converter/rewriting/rewrite.hpp"
#include "converter/targets/target.hpp"

// The two tables that make a graph fit a target.
namespace onnx2ir {

/// When a rule is tried. Within one phase, rules are tried in the order of their table.
enum class Phase : std::uint8_t {
  // In a quantised graph, each of these has a sweep of its own, since it looks at layers that the next one replaces.
  integer_products,
  stored_levels,
  fake_quantize,
  rounding,
  // These three share one sweep, so that whatever a rule adds meets all of them again.
  decompose,
  work_around,
  /// Leaves a layer's operands as its operation in the file takes them. No rule looks at it afterwards.
  arrange,
};

/// A rewrite of layers; or else a walk over the main graph, which comes after all rewrites.
struct Action {
  Rewrite rewrite = nullptr;
  void (*walk)(Graph&) = nullptr;
  /// See `rewrite_graph`.
  bool once = false;
  /// It costs the newest release nothing, so every target gets it, and the IR runs in more releases.
  bool free = false;
  /// Whether `--strict` must be on, or off.
  std::optional<bool> strict;
};

/// Rewrites a layer that some releases lack into layers that they have.
struct Legalization {
  std::string_view name;
  Action action;
  Phase phase;
  Releases releases;
};

/// Avoids a fault of some releases. The three texts make its row in the manual.
struct Workaround {
  std::string_view name;
  Action action;
  std::string_view situation;
  /// Goes on from "OpenVINO would".
  std::string_view effect;
  /// Goes on from "The IR has".
  std::string_view form;
  Releases releases;
  Phase phase = Phase::work_around;
};

std::span<const Legalization> all_legalizations();
std::span<const Workaround> all_workarounds();

/// Throws unless there is such a workaround.
void check_workaround_name(const std::string& name);

}  // namespace onnx2ir
