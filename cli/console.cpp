#include "cli/console.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "support/terminal.hpp"
#include "support/text.hpp"

namespace onnx2ir::cli {
namespace {

struct Console {
  std::mutex lock;
  /// The progress bar as it stands on the last line.
  std::string bar;
  int output_error = 0;
};

Console& console() {
  static Console instance;
  return instance;
}

bool put(std::FILE* stream, const std::string& text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

void erase_bar() {
  if (!console().bar.empty()) put(stderr, '\r' + std::string(console().bar.size(), ' ') + '\r');
}

void print_line(std::FILE* stream, std::string_view prefix, std::string_view text) {
  const std::scoped_lock held(console().lock);
  erase_bar();
  const bool is_written = put(stream, fmt::format("{}{}\n", prefix, printable(text, "\n")));
  if (!is_written && stream == stdout) console().output_error = errno;
  if (!console().bar.empty()) put(stderr, console().bar);
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

}  // namespace

void finish_console() {
  const int error = console().output_error;
  require(error == 0 || error == EPIPE, "cannot write to standard output: {}", std::generic_category().message(error));
}

void print(std::string_view text) { print_line(stdout, "", text); }
void print_warning(std::string_view text) { print_line(stderr, "warning: ", text); }
void print_error(std::string_view text) { print_line(stderr, "error: ", text); }

std::string human_size(std::size_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, kUnits.at(unit));
}

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  constexpr std::size_t kWidestColumn = 60;
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], std::min(width_of(printable(row[column])), kWidestColumn));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line += cell + std::string(widths[column] + 2 - std::min(width_of(cell), widths[column]), ' ');
    }
    text += (text.empty() ? "" : "\n") + line.erase(line.find_last_not_of(' ') + 1);
  }
  return text;
}

ProgressBar::ProgressBar(std::string label, bool is_long)
    : label_(std::move(label)),
      is_wanted_(is_standard_error_a_terminal()),
      due_(std::chrono::steady_clock::now() + std::chrono::milliseconds(is_long ? 0 : 200)) {}

ProgressBar::~ProgressBar() {
  const std::scoped_lock held(console().lock);
  erase_bar();
  console().bar.clear();
}

void ProgressBar::show(std::size_t done, std::size_t total) const {
  if (!is_wanted_ || total == 0 || std::chrono::steady_clock::now() < due_) return;
  constexpr std::size_t kLength = 30;
  const std::string bar =
      fmt::format("{} [{:<{}}] {:3}%", label_, std::string(done * kLength / total, '#'), kLength, done * 100 / total);
  const std::scoped_lock held(console().lock);
  if (bar != console().bar) put(stderr, '\r' + (console().bar = bar));
}

}  // namespace onnx2ir::cli
