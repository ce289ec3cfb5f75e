#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace onnx2ir {

/// The one error type: a model or a file is at fault. Callers add context on the way up.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string remedy = {})
      : std::runtime_error(cause), remedy_(std::move(remedy)) {}

  /// What the user can do about it; may be empty.
  const std::string& remedy() const { return remedy_; }

  /// The same error, prefixed with where it happened.
  Error within(const std::string& place) const { return Error(place + ": " + what(), remedy_); }

 private:
  std::string remedy_;
};

/// What to tell the user about any exception: an Error's cause and remedy, a lack of memory, or a bug.
std::string describe_failure(const std::exception& failure);

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args args);

template <class Format>
fmt::string_view format_text(const Format& format) {
#if FMT_VERSION >= 100000
  return format.get();
#else
  return format;
#endif
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_error(format_text(format), fmt::make_format_args(args...));
}

template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) [[unlikely]] {
    throw_error(format_text(format), fmt::make_format_args(args...));
  }
}

/// Base for the fmt::formatter of a type that has a `to_string`.
template <class T>
struct FormatAsString : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    // Not through format_to, which would compile all of fmt's formatting into every source file.
    auto out = context.out();
    for (const char character : to_string(value)) *out++ = character;
    return out;
  }
};

}  // namespace onnx2ir
