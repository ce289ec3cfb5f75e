#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace onnx2ir::cli {

enum ExitStatus : std::uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2 };

/// The command line is at fault, not a model.
class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// The value that an option is given.
using Text = const std::string&;

struct Option {
  enum class Kind : std::uint8_t {
    flag,    ///< Takes no value.
    toggle,  ///< May be followed by True or False. `set` gets "true" or "false".
    single,  ///< The last one given wins.
    pairs,   ///< May be followed by a value that holds a '='. Without one, `set` gets "true".
    many,    ///< `set` is called for each.
    list,    ///< Takes all values up to the next option. `set` is called for each, or once with none.
  };

  /// "-o,--output", or a bare name for a positional argument. Underscores may be typed for hyphens.
  std::string names;
  /// What the help calls the value: "FILE".
  std::string value_name;
  /// Empty for an option that the help leaves out.
  std::string help;
  Kind kind;
  /// An Error from here is wrong usage.
  std::function<void(const std::string& value)> set;
  bool required = false;
  /// The heading that the help lists it under.
  std::string group = "Options";
};

/// An option of another tool, which the help leaves out. Using it is an error that gives the reason.
Option refused(std::string names, Option::Kind kind, std::string reason);

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second);

/// A command described as plain data, so that only one file has to compile CLI11.
struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Option> options;
  /// Returns the exit status. An Error from here is printed, and means status 1.
  std::function<int()> run;
};

/// Parses the arguments and runs the command that they name, or else the first one.
int run_command_line(const std::vector<Command>& commands, std::vector<std::string> arguments);

}  // namespace onnx2ir::cli
