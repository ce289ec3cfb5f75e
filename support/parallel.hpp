#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

namespace onnx2ir {

/// Calls `work` with each index below `count`, on up to `threads` threads of which the caller's is one.
/// After an exception no more calls begin, and it is passed on once all have ended.
template <class Work>
void in_parallel(std::size_t count, std::size_t threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(threads, count)) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
  }
  take_turns();
  for (std::future<void>& helper : helpers) helper.get();
}

/// Calls both, `second` on another thread if that `pays`.
template <class First, class Second>
void side_by_side(bool pays, const First& first, const Second& second) {
  std::future<void> other =
      std::async(pays ? std::launch::async | std::launch::deferred : std::launch::deferred, second);
  first();
  other.get();
}

}  // namespace onnx2ir
