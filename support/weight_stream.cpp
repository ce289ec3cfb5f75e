#include "support/weight_stream.hpp"

#include <algorithm>
#include <utility>

namespace onnx2ir {
namespace {

constexpr std::size_t kSmallestJob = 128U << 10U;
constexpr std::size_t kWorthASecondThread = 8U << 20U;

}  // namespace

void WeightStream::add(const Placement& placement) {
  const auto& [offset, bytes] = placement;
  if (bytes->size() == 0) return;
  if (offset > end_) add({end_, std::make_shared<Buffer>(std::vector<std::byte>(offset - end_))});
  const std::size_t step = bytes->window_step(kCachedSize);
  for (std::size_t first = 0, size = 0; first < bytes->size(); first += size) {
    // Bytes that need no computing can be cut where the file's blocks end, which spares gathering them.
    size = std::min(bytes->pending_steps() == 0 ? kCachedSize - end_ % kCachedSize : step, bytes->size() - first);
    batch_.windows.push_back({bytes, first, size});
    batch_.end = end_ += size;
    if (batch_.end - batch_.offset >= kSmallestJob) queue(std::exchange(batch_, {end_, end_}));
  }
  if (!second_thread_.valid() && end_ >= kWorthASecondThread)
    second_thread_ = std::async(std::launch::async | std::launch::deferred, [this] { work({}); });
}

void WeightStream::finish(const Progress& progress) {
  queue(std::exchange(batch_, {}));
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_all();
  // One thread computes or maps its window while the other writes.
  work(progress);
  if (second_thread_.valid()) second_thread_.get();
  blocks_.finish();
}

void WeightStream::queue(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    if (job.windows.empty() || is_closed_) return;
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

std::optional<WeightStream::Job> WeightStream::take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !jobs_.empty() || is_closed_; });
  if (jobs_.empty()) return std::nullopt;
  // The disk is claimed for all that is known to come, which takes few calls.
  if (jobs_.front().end > file_.size()) file_.extend(jobs_.back().end - file_.size());
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

void WeightStream::write(const Job& job) {
  std::size_t offset = job.offset;
  for (const auto& [bytes, first, size] : job.windows) {
    blocks_.write(offset, {bytes->window(first, size)->data(), size});
    offset += size;
  }
}

void WeightStream::work(const Progress& progress) {
  try {
    while (const std::optional<Job> job = take()) {
      write(*job);
      if (progress) progress(job->end, end_);
    }
  } catch (...) {
    abandon();
    throw;
  }
}

void WeightStream::abandon() {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.clear();
    is_closed_ = true;
  }
  changed_.notify_all();
}

}  // namespace onnx2ir
