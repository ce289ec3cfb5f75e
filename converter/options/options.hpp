#pragma once

#include <span>
#include <string>
#include <vector>

#include <optional>
#include "converter/edit/edits.hpp"
#include "converter/stateful/stateful.hpp"
#include "converter/targets/target.hpp"

namespace onnx2ir {

struct ConvertOptions {
  const Target* target = &latest_target();
  Edits edits;
  /// Folds the sizes that the user gives, and warns if an input is left dynamic.
  bool static_shape = false;
  bool fp16 = false;
  /// Keeps NaN, infinities and the order among equal values as ONNX has them, even where that costs time.
  bool strict = false;
  /// For the IR, instead of the graph's own.
  std::string model_name;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> disabled_workarounds;
  std::vector<std::string> op_libraries;
  bool tensor_iterator = false;
  /// Writes the operators that the table lacks as extension layers.
  bool keep_unknown = false;
  std::optional<StateRequest> stateful;
  std::optional<ElementType> compressed_levels;
  /// 0 leaves it to each layer.
  std::int64_t group_size = 0;
  /// The options that were set, by name and as text. The IR records them.
  Graph::Metadata given;

  /// Throws if some of them cannot go together.
  void check() const;
};

/// One option. The command line, the Python module and the C++ library all take theirs from these rows.
struct OptionRow {
  enum class Kind : std::uint8_t {
    toggle,  ///< "true" or "false".
    single,  ///< The last one given wins.
    pairs,   ///< The same, but on the command line a value is taken only if it holds a '='. Without one it is "true".
    names,   ///< Each use adds names, separated by commas.
    paths,   ///< Each use adds a path. An IR does not record these.
  };

  /// The keyword in Python, and the field in C++.
  std::string_view name;
  /// As the command line spells it: "-b,--batch".
  std::string_view flags;
  Kind kind;
  void (*parse)(ConvertOptions& options, std::string_view text);
  /// For the help: its heading, what it calls the value, and what it says.
  std::string_view group;
  std::string_view value_name;
  std::string_view help;
};

std::span<const OptionRow> option_table();

/// Throws if there is no such option, or the text is malformed.
void set_option(ConvertOptions& options, std::string_view name, const std::string& text);

/// The options with these names and values. Throws, naming the option, if one is malformed or they do not go together.
ConvertOptions parse_options(const Graph::Metadata& given);

}  // namespace onnx2ir
