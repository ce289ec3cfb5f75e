#pragma once

#include <cstdint>
#include <vector>

#include "tools/verify/feed.hpp"

namespace onnx2ir {

/// One way to make up inputs. No one way suits every model, so several are tried.
struct Recipe {
  enum class Numbers : std::uint8_t { mixed, positive, ones, zeros };

  Numbers numbers;
  /// For the dimensions that the model leaves open: on the first axis, on any other, and on the last.
  std::int64_t batch;
  std::int64_t size;
  std::int64_t last;
};

/// The recipes for the inputs that `given` lacks, the most telling first.
std::vector<Recipe> recipes_for(const Graph& graph, const Feed& given);

/// `given`, with values for the other inputs that depend only on the arguments. Indices stay within their tables.
Feed sample_inputs(const Graph& graph, Feed given, const Recipe& recipe, std::uint64_t seed);

}  // namespace onnx2ir
