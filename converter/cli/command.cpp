#include "converter/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <new>

#include "converter/cli/console.hpp"
#include "ir/error.hpp"

namespace onnx2ir::cli {
namespace {

void add_option(CLI::App& app, const Option& option) {
  const auto set = [&option](const std::string& value) {
    try {
      option.set(value);
    } catch (const Error& error) {
      throw UsageError(fmt::format("{}: {}", option.names, describe(error)));
    }
  };
  if (option.kind == Option::Kind::flag) {
    app.add_flag_callback(option.names, [set] { set({}); }, option.help);
    return;
  }
  const auto set_each = [set](const CLI::results_t& values) {
    std::ranges::for_each(values, set);
    return true;
  };
  CLI::Option* added = app.add_option(option.names, CLI::callback_t(set_each), option.help);
  added->type_name(option.value_name)->required(option.required);
  if (option.kind == Option::Kind::many) {
    added->take_all();
    if (added->get_positional()) added->expected(-1)->allow_extra_args();
  } else if (!added->get_positional()) {
    added->take_last();
  }
}

int parse_and_run(const std::vector<Command>& commands, std::vector<std::string> arguments) {
  CLI::App app("Converts ONNX models to OpenVINO IR. Without a command, it converts.", "onnx2ir");
  app.set_version_flag("--version", "onnx2ir " ONNX2IR_VERSION);
  app.require_subcommand(1);
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    parser->footer("Examples:\n" + command.examples);
    for (const Option& option : command.options) add_option(*parser, option);
  }
  if (arguments.empty()) throw UsageError("no model is given");
  const std::string first = arguments.front();
  auto command = std::ranges::find(commands, first, &Command::name);
  if (command == commands.end() && first != "-h" && first != "--help" && first != "--version") {
    command = commands.begin();
    arguments.insert(arguments.begin(), command->name);
  }
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return command->run();
}

}  // namespace

int run_command_line(const std::vector<Command>& commands, std::vector<std::string> arguments) {
  try {
    return parse_and_run(commands, std::move(arguments));
  } catch (const UsageError& error) {
    print_error(fmt::format("{}\nSee 'onnx2ir --help'.", error.what()));
    return kWrongUsage;
  } catch (const Error& error) {
    print_error(describe(error));
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(fmt::format("internal error, please report it: {}", error.what()));
  }
  return kFailed;
}

}  // namespace onnx2ir::cli
