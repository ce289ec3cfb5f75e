#pragma once

#include "ir/builder.hpp"
#include "ir/layers/resample.hpp"

namespace onnx2ir::mapping {

/// How many pixels on either side of a point the linear or cubic filter reads.
constexpr int filter_reach(Resample::Mode mode) { return mode == Resample::Mode::cubic ? 2 : 1; }

/// The weight that the linear or cubic filter gives a pixel at `offset` from the point; zero beyond its reach.
Value filter_weight(Builder& b, Resample::Mode mode, Value offset, float cubic_coefficient);

}  // namespace onnx2ir::mapping
