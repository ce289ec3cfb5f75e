// The commands that tell about models and write no IR.

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/convert_options.hpp"
#include "cli/summary.hpp"
#include "converter/targets/rules.hpp"
#include "support/in_file.hpp"
#include "tools/coverage/coverage.hpp"
#include "tools/inspect/inspect.hpp"
#include "tools/inspect/tables.hpp"

namespace onnx2ir::cli {
namespace {

using enum Option::Kind;
using Rows = std::vector<std::vector<std::string>>;

struct ReportArguments {
  std::vector<std::string> models;
  ConvertOptions options;
  std::string html;
  bool all_releases = false;
  bool json = false;
  bool markdown = false;
  bool passes = false;
  bool workarounds = false;
};

Option json_flag(ReportArguments& given) {
  return {"--json", "", "Print JSON instead", flag, [&given](Text) { given.json = true; }};
}

std::string describe(const ModelCoverage& model, const Target& target) {
  const std::string path = printable(model.path);
  if (!model.error.empty()) return fmt::format("{}: cannot be converted: {}", path, model.error);
  Rows rows{{"Operator", "Count", "Becomes"}};
  for (const auto& [name, count, layers, blocked] : model.operators) {
    std::string fate = layers.empty() ? "not needed" : layers;
    if (blocked > 0) fate = blocked == count ? "NOT SUPPORTED" : fmt::format("{}; {} NOT SUPPORTED", layers, blocked);
    rows.push_back({name, fmt::format("{:>5}", count), fate});
  }
  std::string text = fmt::format("{}: {}supported in {}\n{}", path, model.is_supported() ? "" : "not ",
                                 format_name(target), table(rows, "  "));
  if (model.runs_in != nullptr) text += "\n  " + compatibility(*model.runs_in);
  for (const Problem& blocker : model.blockers) text += "\n  Blocker: " + to_string(blocker);
  if (model.cut) {
    text += fmt::format("\n  Cut: the rest of the model {} with {}", model.cut->is_tried ? "converts" : "may convert",
                        printable(to_string(*model.cut)));
  }
  return text;
}

std::string describe_total(const Coverage& coverage) {
  std::string text = fmt::format("Supported in {}: {} of {}", format_name(*coverage.target), coverage.supported_count(),
                                 counted(coverage.models.size(), "model"));
  Rows rows{{"Models", "Stopped by"}};
  for (const Coverage::Blocker& blocker : coverage.ranked_blockers()) {
    rows.push_back(
        {fmt::format("{:>6}", blocker.models.size()), blocker.op.empty() ? blocker.causes.front() : blocker.op});
  }
  return rows.size() == 1 ? text : text + '\n' + table(rows, "  ");
}

std::string compare_releases(const Coverage& coverage) {
  Rows rows{{"Model"}};
  for (const Target& target : all_targets()) rows.front().push_back(to_string(target.release));
  std::string reasons;
  for (const ModelCoverage& model : coverage.models) {
    std::vector<std::string>& row = rows.emplace_back(1, model.path);
    for (const ModelCoverage::InRelease& result : model.releases) row.emplace_back(verdict(result));
    const std::vector<std::string> lines = differences_between_releases(model);
    if (!lines.empty()) reasons += fmt::format("\n\n{}\n  {}", printable(model.path), joined(lines, "\n  "));
  }
  return table(rows) + reasons;
}

void write_page(const Coverage& coverage, const std::string& path) {
  for (const ModelCoverage& model : coverage.models) {
    for (const std::string& source : model.files) {
      require(!is_same_file(source, path), "the page would overwrite {}, which is an input", quote(path));
    }
  }
  OutputFile file(path);
  file.append(to_html(coverage));
  OutputFile::commit({&file});
}

int report_coverage(const ReportArguments& given) {
  check_usage(given.options);
  const std::vector<FoundModel> models = find_models(given.models);
  Coverage coverage{given.options.target};
  {
    const ProgressBar bar("Checking", false);
    for (const FoundModel& found : models) {
      const ModelCoverage& model = coverage.models.emplace_back(cover(found.path, given.options, given.all_releases));
      bar.show(coverage.models.size(), models.size());
      if (given.json || given.all_releases) continue;
      for (const std::string& line : describe_by_kind(model.warnings))
        print_warning(printable(model.path) + ": " + line);
      print(describe(model, *coverage.target) + (models.size() > 1 ? "\n" : ""));
    }
  }
  if (given.json) {
    print(to_json(coverage));
  } else if (given.all_releases || models.size() > 1) {
    print(given.all_releases ? compare_releases(coverage) : describe_total(coverage));
  }
  if (!given.html.empty()) write_page(coverage, given.html);
  return coverage.supported_count() == models.size() ? kDone : kFailed;
}

int list_passes() {
  Rows rows{{"Name", "What it does"}};
  for (const Pass& row : all_passes()) rows.push_back({std::string(row.name), std::string(row.description)});
  print(table(rows));
  return kDone;
}

int list_workarounds(const ReportArguments& given) {
  Rows rows{{"Name", "Releases", "Situation"}};
  for (const Workaround& row : all_workarounds()) {
    if (given.options.given.empty() || row.releases.overlaps(given.options.target->releases())) {
      rows.push_back({std::string(row.name), to_string(row.releases), std::string(row.situation)});
    }
  }
  print(given.markdown ? workarounds_as_markdown() : table(rows));
  return kDone;
}

int list_operators(const ReportArguments& given) {
  if (given.json && (given.passes || given.workarounds)) throw UsageError("--json lists operators only");
  if (given.passes) return list_passes();
  if (given.workarounds) return list_workarounds(given);
  const std::vector<SupportedOperator> operators = supported_operators(*given.options.target);
  if (given.json || given.markdown) {
    print(given.json ? to_json(operators) : to_markdown(operators));
    return kDone;
  }
  Rows rows{{"Operator", "Opsets", "Oldest target", "Layers", "In IR v7, where it differs"}};
  for (const SupportedOperator& op : operators) {
    rows.push_back({op.name, op.opsets(), to_string(op.oldest_target), op.layers,
                    op.classic_layers == op.layers ? "" : op.classic_layers});
  }
  print(table(rows));
  return kDone;
}

std::string describe(const Inspection& model) {
  constexpr std::size_t kLongestValue = 100;
  const bool is_ir = model.format == "IR";
  Rows rows{{"Format", fmt::format("{}{}", is_ir ? "IR v" : "ONNX, file format ", model.version)}};
  if (!model.producer.empty()) rows.push_back({"Producer", model.producer});
  if (!model.opsets.empty()) rows.push_back({"Opsets", joined(model.opsets)});
  for (const auto& [name, type] : model.inputs) rows.push_back({"Input", fmt::format("{} {}", name, type)});
  for (const auto& [name, type] : model.outputs) rows.push_back({"Output", fmt::format("{} {}", name, type)});
  rows.push_back({is_ir ? "Layers" : "Operators", cli::describe(model.operators, true)});
  rows.push_back({"Weights", human_size(model.weight_bytes)});
  for (const auto& [key, value] : model.metadata) {
    rows.push_back({"Metadata", fmt::format("{}: {:.{}}{}", key, printable(value), kLongestValue,
                                            value.size() > kLongestValue ? "..." : "")});
  }
  return table(rows, "  ");
}

int show_model(const ReportArguments& given) {
  const std::string& path = given.models.front();
  const Inspection model = in_file(path, [&path] { return inspect_model(path); });
  print(given.json ? to_json(model) : printable(path) + '\n' + describe(model));
  return kDone;
}

}  // namespace

Command coverage_command() {
  const auto given = std::make_shared<ReportArguments>();
  const std::vector<Option> own{
      {"models", "FILE|DIR", "Models, or folders to search for .onnx files", many,
       [given](Text v) { given->models.push_back(v); }, true},
      json_flag(*given),
      {"--html", "FILE", "Also write a page of models against operators", single, [given](Text v) { given->html = v; }},
  };
  std::vector<Option> flags = conversion_flags(given->options);
  Option& target = *std::ranges::find(flags, "--target", &Option::names);
  target.help += "; 'all' compares the releases";
  target.set = [given, set_one = target.set](Text v) {
    given->all_releases = lower_case(v) == "all";
    set_one(given->all_releases ? "latest" : v);
  };
  return {"coverage", "Tell whether models convert, and list everything that is in the way",
          "  onnx2ir coverage model.onnx\n"
          "  onnx2ir coverage models/ --target all\n"
          "  onnx2ir coverage models/ --ir-version 7 --html coverage.html",
          own + flags, [given] { return report_coverage(*given); }};
}

Command ops_command() {
  const auto given = std::make_shared<ReportArguments>();
  return {"ops",
          "List the supported operators and the layers that they become",
          "  onnx2ir ops\n"
          "  onnx2ir ops --target 2021.4 --json",
          {json_flag(*given),
           {"--target", "RELEASE", "List only what this OpenVINO release can take", single,
            [given](Text v) { set_option(given->options, "target", v); }},
           {"--markdown", "", "Print the manual's page instead", flag, [given](Text) { given->markdown = true; }},
           {"--passes", "", "List the optimisation passes instead", flag, [given](Text) { given->passes = true; }},
           {"--workarounds", "", "List the workarounds for OpenVINO's faults instead", flag,
            [given](Text) { given->workarounds = true; }}},
          [given] { return list_operators(*given); }};
}

Command inspect_command() {
  const auto given = std::make_shared<ReportArguments>();
  return {"inspect",
          "Show a model's inputs, outputs, opsets, layers and weight size",
          "  onnx2ir inspect model.onnx\n"
          "  onnx2ir inspect model.xml --json",
          {{"model", "FILE", "An ONNX model or an IR's .xml", single, [given](Text v) { given->models = {v}; }, true},
           json_flag(*given)},
          [given] { return show_model(*given); }};
}

}  // namespace onnx2ir::cli
