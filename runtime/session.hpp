#pragma once

#include <any>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>

#include <string>
#include "ir/tensor.hpp"
#include "runtime/helpers/memory.hpp"

namespace onnx2ir::runtime {

/// All that running a graph changes, from one run to the next too. One thread uses it at a time.
/// It knows layers by their addresses, so it must not outlive the graphs that it has run.
struct Session {
  /// With one, the memory of dead tensors serves later ones.
  std::optional<BufferPool> pool;
  /// A Loop fails after this many steps. For inputs on which it may never end.
  std::int64_t most_loop_steps = std::numeric_limits<std::int64_t>::max();
  /// What each layer keeps between its calls, such as a random generator.
  std::map<const void*, std::any> layer_states;
  /// The variables of a stateful graph that have been assigned, by id.
  std::map<std::string, Tensor> variables;

  /// The contents are unspecified.
  Tensor allocate(ElementType element, Ints shape);
  Tensor allocate_zeros(ElementType element, Ints shape);
};

}  // namespace onnx2ir::runtime
