#pragma once

#include <string>
#include <string_view>
#include <vector>

// Pieces of the remedies that errors suggest.
namespace onnx2ir {

/// For an error's remedy: "did you mean 'conv1' or 'conv2'?", or "" if there are no candidates.
std::string closest_matches(std::string_view name, const std::vector<std::string_view>& candidates);

/// The text as one word of a shell's command line.
std::string shell_word(std::string_view text);

/// The letters that have a meaning in an option's value. In a name there, a backslash goes before each.
inline constexpr std::string_view kPunctuation = ",[](){}>\\";

/// A tensor's name as it is spelled in an option's value.
std::string escaped_name(std::string_view name);

}  // namespace onnx2ir
