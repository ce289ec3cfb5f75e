#pragma once

#include <cstddef>
#include <memory_resource>
#include <string>
#include <unordered_map>

#include "tools/simplify/draft.hpp"

namespace onnx2ir::editing {

/// Stores equal constants once.
class ConstantPool {
 public:
  explicit ConstantPool(Draft& draft) : draft_(draft) {}

  /// Replaces a stored constant by an equal one that was offered earlier, if there is one.
  void offer(Term& term);

 private:
  /// Returns whether `other` took the term's place.
  bool merge(Term& term, Term& other);

  Draft& draft_;
  std::pmr::monotonic_buffer_resource arena_;
  /// By a hash of the size and the first bytes. Null once there are two, which then go by all their bytes.
  std::pmr::unordered_map<std::size_t, Term*> by_start_{&arena_};
  std::pmr::unordered_multimap<std::size_t, Term*> by_contents_{&arena_};
};

/// Remembers, during one walk through the draft, what has been computed, so that nothing is computed again.
class Results {
 public:
  explicit Results(Draft& draft) : draft_(draft) {}

  /// Replaces a list of sizes by an earlier one with the same symbols, however each came about, or else by one node
  /// that picks it out of a shape or joins it from single sizes.
  bool reuse_sizes(Step& step);
  /// Replaces the outputs by those of an earlier step that does the same to the same inputs.
  bool reuse_twin(Step& step);

 private:
  bool pick_from_shape(Step& step, const Shape& sizes);
  bool join_sizes(Step& step, const Shape& sizes);

  Draft& draft_;
  /// Freeing a large table entry by entry would leave the heap in shreds, and slow every later walk.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::pmr::string, Term*> lists_{&arena_};
  /// For a symbol's hash, a Shape node's output that holds it.
  std::pmr::unordered_map<std::size_t, Term*> shapes_{&arena_};
  std::pmr::unordered_map<std::pmr::string, Step*> steps_{&arena_};
};

}  // namespace onnx2ir::editing
