#pragma once

#include "ir/builder.hpp"
#include "ir/layers/sampling.hpp"

/// What two layers compute, in Gather and arithmetic.
namespace onnx2ir::mapping {

/// For any number of spatial axes.
Value gather_grid_samples(Builder& b, const GridSample& layer, Value x, Value grid);

Value gather_region_means(Builder& b, const RoiAlign& layer, Value x, Value boxes, Value images);

}  // namespace onnx2ir::mapping
