#include "support/weight_stream.hpp"

#include <algorithm>
#include <utility>

namespace onnx2ir {
namespace {

constexpr std::size_t kSmallSize = 32U << 10U;
constexpr std::size_t kWorthASecondThread = 8U << 20U;

}  // namespace

void WeightStream::add(const Placement& placement) {
  const auto& [offset, bytes] = placement;
  if (bytes->size() == 0) return;
  end_ = offset + bytes->size();
  const bool is_small = bytes->size() <= kSmallSize;
  const bool is_near = offset <= batch_.offset + batch_.size + kSmallSize;
  if (!is_small || !is_near || batch_.size >= kCachedSize) queue(std::exchange(batch_, {}));

  if (is_small) {
    if (batch_.placements.empty()) batch_.offset = offset;
    batch_.placements.push_back(placement);
    batch_.size = end_ - batch_.offset;
  } else {
    const std::size_t step = bytes->window_step(kCachedSize);
    for (std::size_t first = 0; first < bytes->size(); first += step)
      queue({{placement}, offset + first, std::min(step, bytes->size() - first)});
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
}

void WeightStream::queue(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    if (job.size == 0 || is_closed_) return;
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

std::optional<WeightStream::Job> WeightStream::take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !jobs_.empty() || is_closed_; });
  if (jobs_.empty()) return std::nullopt;
  // The disk is claimed for all that is known to come, which takes few calls.
  const auto end_of = [](const Job& job) { return job.offset + job.size; };
  if (end_of(jobs_.front()) > file_.size()) file_.extend(end_of(jobs_.back()) - file_.size());
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

void WeightStream::write(const Job& job) const {
  if (job.placements.size() == 1) {
    const auto& [offset, bytes] = job.placements.front();
    const auto window = bytes->window(job.offset - offset, job.size);
    // Writes to one file take turns, so a long one would keep the other thread waiting.
    for (std::size_t at = 0; at < job.size; at += kCachedSize)
      file_.write_at(job.offset + at, {window->data() + at, std::min(kCachedSize, job.size - at)});
    return;
  }
  std::vector<std::byte> batch(job.size);
  for (const auto& [offset, bytes] : job.placements)
    std::copy_n(bytes->window(0, bytes->size())->data(), bytes->size(), batch.data() + (offset - job.offset));
  file_.write_at(job.offset, batch);
}

void WeightStream::work(const Progress& progress) {
  try {
    while (const std::optional<Job> job = take()) {
      write(*job);
      if (progress) progress(job->offset + job->size, end_);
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
