#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace onnx2ir::cli {

/// Throws if some of the standard output has been lost, other than to a reader that has stopped listening.
void finish_console();

// All printing goes through these, so that no text from a model can drive the terminal. Each adds a newline.
// They may be called from several threads.

/// To standard output.
void print(std::string_view text);
/// To standard error.
void print_warning(std::string_view text);
void print_error(std::string_view text);

/// "97.4 MiB".
std::string human_size(std::size_t bytes);

/// Rows of cells in aligned columns, each line after `indent`.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = {});

/// A bar on standard error, if that is a terminal. It makes way for whatever is printed, and vanishes at the end.
class ProgressBar {
 public:
  /// Unless the work is known to be long, the bar appears only once it has proved so.
  ProgressBar(std::string label, bool is_long);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// May be called from several threads.
  void show(std::size_t done, std::size_t total) const;

 private:
  std::string label_;
  bool is_wanted_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace onnx2ir::cli
