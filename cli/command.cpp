#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "cli/console.hpp"
#include "converter/convert.hpp"
#include "converter/options/syntax.hpp"
#include "support/suggestions.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace onnx2ir::cli {
namespace {

/// The option that `spelling` stands for, or null.
const Option* find_option(const Command& command, std::string_view spelling) {
  const auto found = std::ranges::find_if(command.options, [spelling](const Option& option) {
    return std::ranges::count(syntax::items(option.names), spelling) > 0;
  });
  return found == command.options.end() ? nullptr : &*found;
}

[[noreturn]] void refuse_unknown(const Command& command, const std::string& spelling) {
  std::vector<std::string_view> known;
  for (const Option& option : command.options) {
    for (const std::string_view name : syntax::items(option.names)) {
      if (name.starts_with("--") && !option.help.empty()) known.push_back(name);
    }
  }
  throw UsageError(describe_failure(Error("unknown option " + quote(spelling), closest_matches(spelling, known))));
}

bool is_truth_value(std::string_view text) { return lower_case(text) == "true" || lower_case(text) == "false"; }

using Argument = std::vector<std::string>::const_iterator;

/// The value of an option that was typed without `=`. Moves `next` past it, if it is there.
std::string take_value(const Option& option, const std::string& typed, Argument& next, Argument end) {
  if (option.kind == Option::Kind::toggle) return next != end && is_truth_value(*next) ? *next++ : "true";
  if (option.kind == Option::Kind::pairs) {
    const bool has_value =
        next != end && !next->starts_with('-') && (is_truth_value(*next) || next->find('=') != std::string::npos);
    return has_value ? *next++ : "true";
  }
  if (next == end || next->starts_with("--")) throw UsageError(typed + " needs a value");
  return *next++;
}

/// Repeats the name before each of the words that follow it. Moves `next` past them.
void take_list(const std::string& name, Argument& next, Argument last, std::vector<std::string>& result) {
  const auto end = std::find_if(next, last, [](const std::string& word) { return word.starts_with('-'); });
  result.push_back(next == end ? "" : *next++);
  while (next != end) result.insert(result.end(), {name, *next++});
}

/// Rewrites what Python's argparse accepts, as in mo and ovc, into what CLI11 does: each option under its own spelling,
/// with its value as the next argument.
std::vector<std::string> normalized(const Command& command, const std::vector<std::string>& arguments) {
  std::vector<std::string> result;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string& argument = *next++;
    const std::string typed = argument.substr(0, argument.find('='));
    std::string name = typed;
    std::ranges::replace(name, '_', '-');
    const Option* option = name.starts_with('-') ? find_option(command, name) : nullptr;
    if (option == nullptr) {
      if (argument.starts_with("--") && argument != "--" && argument != "--help" && argument != "--version") {
        refuse_unknown(command, typed);
      }
      result.push_back(argument);
      while (argument == "--" && next != arguments.end()) result.push_back(*next++);
      continue;
    }
    result.push_back(name);
    const bool has_value = typed.size() < argument.size();
    if (option->kind == Option::Kind::flag) {
      if (has_value) throw UsageError(typed + " takes no value");
    } else if (option->kind == Option::Kind::list && !has_value) {
      take_list(name, next, arguments.end(), result);
    } else {
      result.push_back(has_value ? argument.substr(typed.size() + 1)
                                 : take_value(*option, typed, next, arguments.end()));
    }
  }
  return result;
}

void set(const Option& option, const std::string& value) {
  try {
    const bool is_toggle = option.kind == Option::Kind::toggle;
    require(!is_toggle || is_truth_value(value), "must be True or False");
    option.set(is_toggle ? lower_case(value) : value);
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}: {}", option.names, describe_failure(error)));
  }
}

/// Each use of a named option takes effect at once, so that the last wins even among different names for one setting.
void add_option(CLI::App& app, const Option& option) {
  const std::string group = option.help.empty() ? "" : option.group;
  if (option.kind == Option::Kind::flag) {
    app.add_flag_callback(option.names, [&option] { set(option, {}); }, option.help)->trigger_on_parse()->group(group);
    return;
  }
  const auto set_each = [&option](const CLI::results_t& values) {
    for (const std::string& value : values) set(option, value);
    return true;
  };
  CLI::Option* added = app.add_option(option.names, CLI::callback_t(set_each), option.help);
  added->type_name(option.value_name)->required(option.required);
  if (!added->get_positional()) {
    added->trigger_on_parse()->group(group);
  } else if (option.kind == Option::Kind::many) {
    added->take_all()->expected(-1)->allow_extra_args();
  }
}

std::string overview(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  std::string examples;
  for (const Command& command : commands) {
    rows.push_back({command.name, command.summary});
    examples += '\n' + command.examples.substr(0, command.examples.find("\n  onnx2ir"));
  }
  return fmt::format(
      "Converts ONNX models to OpenVINO IR.\n"
      "Usage: onnx2ir [COMMAND] ARGUMENTS...\n\n"
      "Commands (without one, it converts):\n{}\n\n"
      "Examples:{}\n\n"
      "'onnx2ir COMMAND --help' lists a command's options, and 'onnx2ir --version' prints the version.",
      table(rows, "  "), examples);
}

int parse_and_run(const Command& command, const std::vector<std::string>& typed) {
  CLI::App app(command.summary, "onnx2ir " + command.name);
  // A path may begin with a slash on Windows too.
  app.allow_windows_style_options(false);
  app.set_version_flag("--version", "onnx2ir " ONNX2IR_VERSION);
  app.footer("Examples:\n" + command.examples);
  for (const Option& option : command.options) add_option(app, option);
  std::vector<std::string> arguments = normalized(command, typed);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print(syntax::trimmed(text.view()));
    return kDone;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return command.run();
}

}  // namespace

Option refused(std::string names, Option::Kind kind, std::string reason) {
  return {std::move(names), "", "", kind, [reason = std::move(reason)](const std::string&) { throw Error(reason); }};
}

int run_command_line(const std::vector<Command>& commands, std::vector<std::string> arguments) {
  prepare_standard_streams();
  const std::string first = arguments.empty() ? "" : arguments.front();
  const auto named = std::ranges::find(commands, first, &Command::name);
  if (named != commands.end()) arguments.erase(arguments.begin());
  const Command& command = named != commands.end() ? *named : commands.front();
  try {
    const bool wants_overview = first == "-h" || first == "--help";
    if (wants_overview) print(overview(commands));
    const int status = wants_overview ? kDone : parse_and_run(command, arguments);
    finish_console();
    return status;
  } catch (const UsageError& error) {
    print_error(fmt::format("{}\nSee 'onnx2ir {}--help'.", error.what(), first.empty() ? "" : command.name + ' '));
    return kWrongUsage;
  } catch (const std::exception& failure) {
    print_error(describe_failure(failure));
    return kFailed;
  }
}

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace onnx2ir::cli
