#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mapping/onnx_node.hpp"

namespace onnx2ir::mapping {

/// The newest version of the default domain whose operators the table has been checked against.
inline constexpr std::int64_t kNewestOpset = 29;

struct Opsets {
  static constexpr std::int64_t kOpenEnded = std::numeric_limits<std::int64_t>::max();
  std::int64_t first = 1;
  std::int64_t last = kOpenEnded;
};

/// Adds the layers that compute a node, and returns its outputs. Trailing or null ones count as unsupported.
using Map = Values (*)(Builder& b, const OnnxNode& node);

/// One operator in one range of opsets.
struct Row {
  /// With its domain unless that is the default one: "com.microsoft.Attention".
  std::string_view op;
  Opsets opsets;
  Map map;
  /// For the user: the main layers that it becomes, and those in IR v7 where they differ.
  std::string_view layers;
  std::string_view classic_layers;
};

/// As `Row::layers`, for an operator that leaves nothing behind.
inline constexpr std::string_view kNoLayer = "none";

/// Sorted by operator, then by opset.
const std::vector<Row>& table();

/// Null if the operator is unknown in that opset.
const Row* find_row(std::string_view op, std::int64_t opset);

/// False for a node of a newer version of a domain than the table has been checked against.
bool has_known_opset(const frontend::Node& node);

/// The node's operator as the table spells it.
std::string operator_name(const frontend::Node& node);

}  // namespace onnx2ir::mapping
