#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The pieces that the values of mo's and ovc's flags are made of.
namespace onnx2ir::syntax {

std::string_view trimmed(std::string_view text);

/// Splits at the commas outside brackets. Throws on an empty item and on brackets that do not match.
std::vector<std::string_view> items(std::string_view text);

/// Splits at commas and blanks.
std::vector<std::string_view> words(std::string_view text);

/// If `text` ends in a group that one of `openers` begins, takes the group off and returns what it holds.
std::optional<std::string_view> take_group(std::string_view& text, std::string_view openers);

/// If `text` has an arrow, takes off and returns what follows it.
std::optional<std::string_view> take_after_arrow(std::string_view& text);

/// The opposite of `escaped_name`.
std::string name(std::string_view text);

}  // namespace onnx2ir::syntax
