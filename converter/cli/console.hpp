#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "ir/error.hpp"

namespace onnx2ir::cli {

// All printing goes through these, so that no text from a model can drive the terminal. Each adds a newline.

/// To standard output.
void print(std::string_view text);
/// To standard error.
void print_warning(std::string_view text);
void print_error(std::string_view text);

/// The cause, and the remedy if there is one.
std::string describe(const Error& error);

/// "97.4 MiB".
std::string human_size(std::size_t bytes);

}  // namespace onnx2ir::cli
