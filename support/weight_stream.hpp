#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "support/block_writer.hpp"
#include "support/output_file.hpp"
#include "support/storage.hpp"

namespace onnx2ir {

/// Bytes, and where in a file they go.
struct Placement {
  std::size_t offset;
  std::shared_ptr<const Storage> bytes;
};

/// Told how many bytes of how many are written.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

/// Writes weights window by window, so that memory stays small however large they are. A second thread starts on them
/// while the caller is still adding more.
class WeightStream {
 public:
  /// Nothing else may use the file until `finish` has returned.
  explicit WeightStream(OutputFile& file) : file_(file), blocks_(file) {}
  WeightStream(const WeightStream&) = delete;
  WeightStream& operator=(const WeightStream&) = delete;
  ~WeightStream() { abandon(); }

  /// Placements come in ascending order. The gaps between them are filled with zeros.
  void add(const Placement& placement);
  /// Joins in, and returns when all is written.
  void finish(const Progress& progress = {});

 private:
  struct Window {
    std::shared_ptr<const Storage> bytes;
    std::size_t first;
    std::size_t size;
  };
  /// What a thread takes at once: a range of the file, and the windows that fill it.
  struct Job {
    std::size_t offset = 0;
    std::size_t end = 0;
    std::vector<Window> windows;
  };

  void queue(Job job);
  /// Waits for the next job. Nothing if no more will come.
  std::optional<Job> take();
  void write(const Job& job);
  void work(const Progress& progress);
  void abandon();

  OutputFile& file_;
  BlockWriter blocks_;
  /// Small windows that wait for more of their kind.
  Job batch_;
  /// Where the last placement ends.
  std::size_t end_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool is_closed_ = false;
  /// Last, so that it is waited for before the rest is destroyed.
  std::future<void> second_thread_;
};

}  // namespace onnx2ir
