#include "support/error.hpp"

namespace onnx2ir {

void throw_error(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

std::string describe_failure(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    return error->remedy().empty() ? error->what() : fmt::format("{}; {}", error->what(), error->remedy());
  }
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return "out of memory";
  return fmt::format("internal error, please report it: {}", failure.what());
}

}  // namespace onnx2ir
