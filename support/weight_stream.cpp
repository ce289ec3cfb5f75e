#include "support/weight_stream.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace onnx2ir {
namespace {

/// Large enough to spread the cost of a system call, small enough to stay in the processor's cache.
constexpr std::size_t kWindowSize = 512U << 10U;
constexpr std::size_t kSmallSize = 128U << 10U;
constexpr std::size_t kWorthASecondThread = 2U << 20U;

/// What one write covers: a window of one large placement, or several small ones whole.
struct Job {
  std::span<const Placement> placements;
  std::size_t first;
  std::size_t size;
};

std::vector<Job> plan(std::span<const Placement> placements) {
  std::vector<Job> jobs;
  bool batch_is_open = false;
  for (std::size_t index = 0; index < placements.size(); ++index) {
    const auto& [offset, bytes] = placements[index];
    const bool small = bytes->size() <= kSmallSize;
    if (small && batch_is_open && jobs.back().placements.front().offset + jobs.back().size + kSmallSize >= offset) {
      Job& batch = jobs.back();
      batch.placements = {batch.placements.data(), batch.placements.size() + 1};
      batch.size = offset + bytes->size() - batch.placements.front().offset;
      batch_is_open = batch.size < kWindowSize;
      continue;
    }
    const std::size_t step = bytes->window_step(kWindowSize);
    for (std::size_t first = 0; first < bytes->size(); first += step) {
      jobs.push_back({placements.subspan(index, 1), first, std::min(step, bytes->size() - first)});
    }
    batch_is_open = small && bytes->size() > 0;
  }
  return jobs;
}

void run(const Job& job, const OutputFile& file) {
  const Placement& head = job.placements.front();
  if (job.placements.size() == 1) {
    const auto window = head.bytes->window(job.first, job.size);
    // Writes to one file take turns, so a long one would keep the other thread waiting.
    for (std::size_t at = 0; at < job.size; at += kWindowSize) {
      file.write_at(head.offset + job.first + at, {window->data() + at, std::min(kWindowSize, job.size - at)});
    }
    return;
  }
  std::vector<std::byte> batch(job.size);
  for (const auto& [offset, bytes] : job.placements) {
    std::copy_n(bytes->window(0, bytes->size())->data(), bytes->size(), batch.data() + (offset - head.offset));
  }
  file.write_at(head.offset, batch);
}

}  // namespace

void stream_weights(std::span<const Placement> placements, const OutputFile& file, const Progress& progress) {
  const std::vector<Job> jobs = plan(placements);
  std::size_t total = 0;
  for (const Job& job : jobs) total += job.size;

  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  const auto work = [&](const Progress& report) {
    try {
      for (std::size_t index = next++; index < jobs.size(); index = next++) {
        run(jobs[index], file);
        done += jobs[index].size;
        if (report) report(done, total);
      }
    } catch (...) {
      next = jobs.size();
      throw;
    }
  };
  // One thread computes or maps its window while the other writes.
  const auto policy = total >= kWorthASecondThread ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::future<void> second = std::async(policy, work, Progress());
  work(progress);
  second.get();
}

}  // namespace onnx2ir
