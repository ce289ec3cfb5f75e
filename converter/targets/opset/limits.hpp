#pragma once

#include "converter/targets/target.hpp"
#include "ir/graph.hpp"
#include "ir/problem.hpp"

namespace onnx2ir::opset {

/// What the kernel of a dynamic elementwise layer is sure to cover.
constexpr std::size_t kMostKernelAxes = 6;

/// Whether the value is made of sizes, positions, narrow integers and small constants alone.
/// Such values are taken to stay below 2^24, where f32 is exact, so they need neither detours nor warnings.
bool is_modest(Value value);

/// Whether it holds 32- or 64-bit integers that are not modest.
bool may_be_large(Value value);

/// Whether a power's exponent is one constant, low enough for the power to be written as a product.
bool is_small_power(const Layer& layer);

bool suppresses_boxes(const Layer& layer);

/// Whether OpenVINO will fold the value to a constant as it loads.
bool is_stored(Value value);

struct LimitMet {
  Releases releases;
  Problem warning;
};

/// Each limit of these releases' number types that can change the graph's results, at the first layer that meets it.
std::vector<LimitMet> limits_met(const Graph& graph, Releases releases);

}  // namespace onnx2ir::opset
