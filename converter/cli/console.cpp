#include "converter/cli/console.hpp"

#include <array>
#include <cstdio>

#include "ir/text.hpp"

namespace onnx2ir::cli {
namespace {

void print_line(std::FILE* stream, std::string_view prefix, std::string_view text) {
  const std::string line = fmt::format("{}{}\n", prefix, printable(text, "\n"));
  std::fwrite(line.data(), 1, line.size(), stream);
}

}  // namespace

void print(std::string_view text) { print_line(stdout, "", text); }
void print_warning(std::string_view text) { print_line(stderr, "warning: ", text); }
void print_error(std::string_view text) { print_line(stderr, "error: ", text); }

std::string describe(const Error& error) {
  return error.remedy().empty() ? error.what() : fmt::format("{}; {}", error.what(), error.remedy());
}

std::string human_size(std::size_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, kUnits.at(unit));
}

}  // namespace onnx2ir::cli
