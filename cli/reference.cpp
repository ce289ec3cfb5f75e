// Shell completions and the manual page, made from the same options as the help.
#include "cli/reference.hpp"
#include <fmt/ranges.h>
#include <algorithm>
#include <memory>
#include <ranges>
#include "cli/console.hpp"
#include "converter/options/syntax.hpp"
#include "converter/targets/target.hpp"
#include "support/error.hpp"

namespace onnx2ir::cli {
namespace {

using Commands = std::vector<Command>;

bool is_listed_flag(const Option& option) { return !option.help.empty() && option.names.starts_with('-'); }

/// The words that a value may be, or nothing if it is free.
std::string choices_of(const Option& option) {
  if (option.value_name == "RELEASE") {
    std::string releases = "latest";
    for (const Target& target : all_targets()) releases += ' ' + to_string(target.release);
    return releases;
  }
  std::string words = option.value_name;
  if (words.find('|') == std::string::npos || words.starts_with('[') || words.find("DIR") != std::string::npos)
    return {};
  std::ranges::replace(words, '|', ' ');
  return words;
}

/// With `prefix` before each of the `special` characters.
std::string escaped(std::string_view text, std::string_view special, std::string_view prefix) {
  std::string result;
  for (const char letter : text)
    result += fmt::format("{}{}", special.find(letter) == std::string_view::npos ? "" : prefix, letter);
  return result;
}

std::string bash_completion(const Commands& commands) {
  std::string names;
  std::string cases;
  // The first command needs no name, so its pattern comes last.
  for (const Command& command : commands | std::views::reverse) {
    std::string flags = "--help";
    std::string values;
    for (const Option& option : command.options | std::views::filter(is_listed_flag)) {
      flags += fmt::format(" {}", fmt::join(syntax::items(option.names), " "));
      if (const std::string choices = choices_of(option); !choices.empty()) {
        values += fmt::format("        {}) words='{}' ;;\n", fmt::join(syntax::items(option.names), " | "), choices);
      }
    }
    names += ' ' + command.name;
    cases +=
        fmt::format("    {})\n      case $3 in\n{}        *) [[ $2 == -* ]] && words='{}' ;;\n      esac\n      ;;\n",
                    &command == &commands.front() ? "*" : command.name, values, flags);
  }
  return fmt::format(R"(_onnx2ir() {{
  local words=
  case ${{COMP_WORDS[1]}} in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
  if ((COMP_CWORD == 1)) && [[ $2 != -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W '{}' -f -- "$2")
  fi
}}
complete -o default -o filenames -F _onnx2ir onnx2ir)",
                     cases, names);
}

std::string zsh_completion(const Commands& commands) {
  const auto described = [](std::string_view help) { return escaped(escaped(help, "\\[]:", "\\"), "'", "'\\'"); };
  std::string names;
  std::string cases;
  for (const Command& command : commands | std::views::reverse) {
    names += ' ' + command.name;
    cases += fmt::format("  {})\n    _arguments", &command == &commands.front() ? "*" : command.name);
    for (const Option& option : command.options | std::views::filter(is_listed_flag)) {
      const std::string choices = choices_of(option);
      const bool needs_value = option.kind == Option::Kind::single || option.kind == Option::Kind::many;
      const std::string value = needs_value ? fmt::format(":{}:{}", described(option.value_name),
                                                          choices.empty() ? "_files" : '(' + choices + ')')
                                            : "";
      for (const std::string_view name : syntax::items(option.names))
        cases += fmt::format(" \\\n      '*{}[{}]{}'", name, described(option.help), value);
    }
    cases += " \\\n      '*:file:_files'\n    ;;\n";
  }
  return fmt::format("#compdef onnx2ir\n\n((CURRENT == 2)) && compadd --{}\ncase $words[2] in\n{}esac", names, cases);
}

std::string manual_page(const Commands& commands) {
  const auto roff = [](std::string_view text) { return "\\&" + escaped(escaped(text, "\\", "\\"), "-", "\\"); };
  std::string page = fmt::format(R"(.TH ONNX2IR 1 "" "onnx2ir {}"
.SH NAME
onnx2ir \- convert ONNX models to OpenVINO IR
.SH SYNOPSIS
.B onnx2ir
[\fICOMMAND\fR] \fIARGUMENTS\fR...
.PP
Without a command, it converts.
)",
                                 ONNX2IR_VERSION);
  for (const Command& command : commands) {
    page += fmt::format(".SH \"onnx2ir {}\"\n{}.\n", command.name, roff(command.summary));
    for (const Option& option : command.options) {
      if (option.help.empty()) continue;
      page +=
          fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(fmt::to_string(fmt::join(syntax::items(option.names), ", "))),
                      roff(option.value_name), roff(option.help));
    }
    page += fmt::format(".PP\nExamples:\n.nf\n{}\n.fi\n", roff(command.examples));
  }
  return page + ".SH \"EXIT STATUS\"\n0 on success, 1 if a model or a file is at fault, and 2 for wrong usage.";
}

}  // namespace

Command reference_command(const Commands& commands) {
  using Writer = std::string (*)(const Commands&);
  const auto write = std::make_shared<Writer>();
  const auto choose = [write](Text format) {
    const std::map<std::string, Writer> writers{
        {"bash", bash_completion}, {"zsh", zsh_completion}, {"man", manual_page}};
    require(writers.contains(format), "must be bash, zsh or man");
    *write = writers.at(format);
  };
  return {"reference",
          "Print the completions for a shell, or the manual page",
          "  onnx2ir reference bash > ~/.local/share/bash-completion/completions/onnx2ir\n  onnx2ir reference man | "
          "man -l -",
          {{"format", "bash|zsh|man", "What to print", Option::Kind::single, choose, true}},
          [write, &commands] {
            print((*write)(commands));
            return kDone;
          }};
}

}  // namespace onnx2ir::cli
