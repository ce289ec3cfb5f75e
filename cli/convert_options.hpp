#pragma once

#include <vector>

#include "cli/command.hpp"
#include "converter/convert.hpp"

namespace onnx2ir::cli {

/// The flags that decide what a model becomes, for `convert` and `coverage`. `options` must outlive them.
std::vector<Option> conversion_flags(ConvertOptions& options);

/// The flags of mo and ovc that change nothing here, and those that are refused with an alternative.
std::vector<Option> foreign_flags();

/// Throws a UsageError if some of the flags cannot go together.
template <class Settings>
void check_usage(const Settings& settings) {
  try {
    settings.check();
  } catch (const Error& error) {
    throw UsageError(describe_failure(error));
  }
}

/// The options, listed under a heading in the help.
std::vector<Option> grouped(const std::string& heading, std::vector<Option> options);

}  // namespace onnx2ir::cli
