#pragma once

#include <cstdint>
#include <limits>
#include <utility>

namespace onnx2ir::runtime {

/// While this lives, a Loop on the same thread fails after that many steps. For inputs on which it may never end.
class LoopLimit {
 public:
  explicit LoopLimit(std::int64_t steps) : previous_(std::exchange(current(), steps)) {}
  LoopLimit(const LoopLimit&) = delete;
  LoopLimit& operator=(const LoopLimit&) = delete;
  ~LoopLimit() { current() = previous_; }

  static bool allows(std::int64_t step) { return step < current(); }

 private:
  static std::int64_t& current() {
    thread_local std::int64_t steps = std::numeric_limits<std::int64_t>::max();
    return steps;
  }

  std::int64_t previous_;
};

}  // namespace onnx2ir::runtime
