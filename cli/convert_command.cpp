#include <algorithm>
#include <filesystem>
#include <set>
#include <thread>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/convert_options.hpp"
#include "cli/summary.hpp"
#include "cli/verify_command.hpp"
#include "converter/options/values.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/read.hpp"
#include "support/file.hpp"
#include "support/in_file.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace onnx2ir::cli {
namespace {

namespace fs = std::filesystem;
using enum Option::Kind;

enum class Verbosity : std::uint8_t { errors, warnings, normal, everything };

struct ConvertArguments {
  std::vector<std::string> models;
  std::string input_model;
  /// The .xml, or else a folder.
  std::string output;
  ConvertOptions options;
  /// Each conversion keeps two threads busy.
  std::int64_t jobs = std::max(std::thread::hardware_concurrency() / 2, 1U);
  bool verify = false;
  EngineChoice engine;
  Verbosity verbosity = Verbosity::normal;
};

void warn(const ConvertArguments& given, const std::string& model, const std::vector<Problem>& warnings) {
  if (given.verbosity < Verbosity::warnings) return;
  for (const std::string& line : describe_by_kind(warnings)) print_warning(printable(model) + ": " + line);
}

Conversion prepare(const ConvertArguments& given, const std::string& model) {
  Conversion conversion = prepare_conversion(model, given.options);
  warn(given, model, conversion.diagnostics.warnings);
  return conversion;
}

Verification check(const ConvertArguments& given, const std::string& model, const std::string& xml) {
  return verify_conversion(
      model, xml, {.op_libraries = given.options.op_libraries, .conversion = given.options, .engine = given.engine});
}

WrittenIr write_with_progress(const ConvertArguments& given, const Conversion& conversion, const std::string& xml) {
  constexpr std::size_t kLongWrite = 64U << 20U;
  std::optional<ProgressBar> bar;
  return write_conversion(conversion, xml, [&](std::size_t done, std::size_t total) {
    if (given.verbosity < Verbosity::normal) return;
    if (!bar) bar.emplace("Writing", total >= kLongWrite);
    bar->show(done, total);
  });
}

/// Taking a large graph apart, layer by layer, costs a twentieth of its conversion.
const Conversion& until_exit(Conversion conversion) {
  static const Conversion* const kept = new Conversion(std::move(conversion));
  return *kept;
}

int convert_one(const ConvertArguments& given, const std::string& model) {
  const std::string xml = output_path(given.output, model, given.options);
  in_file(model, [&] {
    std::optional<Conversion> passing;
    const Conversion& conversion =
        given.verify ? passing.emplace(prepare(given, model)) : until_exit(prepare(given, model));
    const WrittenIr written = write_with_progress(given, conversion, xml);
    warn(given, model, written.warnings);
    if (given.verbosity < Verbosity::normal) return;
    print(printable(model) + '\n' + summarize(conversion, written, given.verbosity == Verbosity::everything));
  });
  return given.verify ? report(check(given, model, xml), given.verbosity < Verbosity::normal) : kDone;
}

/// The files that a model consists of, as far as it can be read.
std::vector<std::string> files_of(const std::string& path) {
  try {
    const std::optional<frontend::Model> model = ModelSource(path).load_if_onnx();
    return model ? model->files : std::vector{path, xml::weights_path(path)};
  } catch (const Error&) {
    return {path};
  }
}

/// Conversions of several models, each of which may fail without harm to the others.
class Batch {
 public:
  Batch(const ConvertArguments& given, std::vector<FoundModel> models)
      : given_(given), models_(std::move(models)), outputs_(distinct_outputs(models_, given.output)) {
    find_sources_in_the_way();
  }

  int run() const {
    std::vector<std::vector<std::string>> rows(models_.size() + 1);
    rows.front() = {"Model", "Result", "Layers", "Weights", "Output"};
    std::atomic<std::size_t> done = 0;
    std::atomic<std::size_t> failed = 0;
    std::optional<ProgressBar> bar;
    if (given_.verbosity >= Verbosity::normal) bar.emplace("Converting", true).show(0, models_.size());
    in_parallel(models_.size(), given_.jobs, [&](std::size_t index) {
      const std::string& model = models_[index].path;
      try {
        rows[index + 1] = convert(model, outputs_[index]);
      } catch (const std::exception& failure) {
        print_error(printable(model) + ": " + describe_failure(failure));
        rows[index + 1] = {model, "FAILED"};
        ++failed;
      }
      if (bar) bar->show(++done, models_.size());
    });
    bar.reset();
    if (given_.verbosity >= Verbosity::normal) {
      print(fmt::format("{}\nConverted {} of {}", table(rows), models_.size() - failed,
                        counted(models_.size(), "model")));
    }
    return failed == 0 ? kDone : kFailed;
  }

 private:
  /// One model's output may be another model, or its external data. An IR that is already there is neither, unless it
  /// is among the models, so only a file of another kind makes it necessary to look inside them.
  void find_sources_in_the_way() {
    const auto is_foreign = [](const std::string& xml) {
      try {
        return path_exists(xml) ? !xml::is_ir_file(xml) : path_exists(xml::weights_path(xml));
      } catch (const std::exception&) {
        return true;
      }
    };
    const bool looks_inside = std::ranges::any_of(outputs_, is_foreign);
    std::set<std::string> existing;
    for (const std::string& xml : outputs_) {
      for (const std::string& file : {xml, xml::weights_path(xml)}) existing.insert(real_path(file));
    }
    existing.erase("");
    for (const FoundModel& model : models_) {
      for (const std::string& file : looks_inside ? files_of(model.path) : std::vector{model.path}) {
        if (existing.contains(real_path(file))) in_the_way_.push_back(file);
      }
    }
  }

  /// Returns the model's row of the table.
  std::vector<std::string> convert(const std::string& model, const std::string& xml) const {
    Conversion conversion = prepare(given_, model);
    conversion.source_files.insert(conversion.source_files.end(), in_the_way_.begin(), in_the_way_.end());
    const WrittenIr written = write_conversion(conversion, xml);
    warn(given_, model, written.warnings);
    if (given_.verbosity == Verbosity::everything)
      print(printable(model) + '\n' + summarize(conversion, written, true));
    if (given_.verify) {
      const Verification verification = check(given_, model, xml);
      require(verification.passed(), "verification failed:\n{}", to_string(verification));
    }
    std::size_t layers = 0;
    for (const auto& [type, count] : written.layers) layers += count;
    const std::size_t kept = conversion.fp16 ? conversion.fp16->kept.size() : 0;
    return {model, given_.verify ? "verified" : "converted", std::to_string(layers),
            human_size(written.bin.size) + (kept > 0 ? fmt::format(" ({} kept FP32)", kept) : ""), xml};
  }

  const ConvertArguments& given_;
  std::vector<FoundModel> models_;
  std::vector<std::string> outputs_;
  std::vector<std::string> in_the_way_;
};

int convert(const ConvertArguments& given) {
  check_usage(given.options);
  check_usage(given.engine);
  std::vector<std::string> paths = given.models;
  if (!given.input_model.empty()) paths.push_back(given.input_model);
  if (paths.empty()) throw UsageError("no model is given");
  if (paths.size() == 2 && paths[1].ends_with(".xml") && !path_exists(paths[1])) {
    throw UsageError(fmt::format("there is no model {}; if that is where to write, put -o before it", quote(paths[1])));
  }
  std::vector<FoundModel> models = find_models(paths);
  const bool names_the_output = given.output.ends_with(".xml") || !given.options.model_name.empty();
  if (models.size() == 1 && (models.front().subpath.empty() || names_the_output)) {
    return convert_one(given, models.front().path);
  }
  if (names_the_output) throw UsageError("several models cannot share one output name; give a folder with -o");
  return Batch(given, std::move(models)).run();
}

/// To ovc, anything but a folder is the .xml's name, with or without the extension.
std::string ovc_output(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || fs::is_directory(to_path(path), ignored)) return to_text(to_path(path) / "");
  return path.ends_with('/') || path.ends_with(".xml") ? path : path + ".xml";
}

Verbosity parse_log_level(const std::string& text) {
  const std::string level = lower_case(text);
  if (level == "critical" || level == "error") return Verbosity::errors;
  if (level == "warn" || level == "warning") return Verbosity::warnings;
  require(level == "info" || level == "debug" || level == "notset", "must be ERROR, WARNING, INFO or DEBUG");
  return level == "info" ? Verbosity::normal : Verbosity::everything;
}

std::vector<Option> path_flags(ConvertArguments& given) {
  return {
      {"models", "FILE|DIR", "ONNX models, .xml files of older IRs, or folders to search for .onnx files", many,
       [&given](Text v) { given.models.push_back(v); }},
      {"-m,-w,--input-model", "FILE", "The model, as mo takes it", single, [&given](Text v) { given.input_model = v; }},
      {"-o", "OUT.xml|DIR", "Where to write (default: the current folder)", single,
       [&given](Text v) { given.output = v; }},
      {"--output-model", "PATH", "The .xml, with or without its extension, or an existing folder", single,
       [&given](Text v) { given.output = ovc_output(v); }},
      {"--output-dir", "DIR", "The folder to write to", single,
       [&given](Text v) { given.output = to_text(to_path(v) / ""); }},
      {"-j,--jobs", "N", "How many models to convert at once (default: half the processors)", single,
       [&given](Text v) { given.jobs = parse_count(v); }},
      {"--verify", "", "Then run the model and the written files, and compare", flag,
       [&given](Text) { given.verify = true; }},
  };
}

std::vector<Option> message_flags(Verbosity& verbosity) {
  const auto choose = [&verbosity](Verbosity chosen) {
    return [&verbosity, chosen](Text v) { verbosity = v == "true" ? chosen : Verbosity::normal; };
  };
  return {
      {"--silent", "", "Print only errors", toggle, choose(Verbosity::errors)},
      {"-q,--quiet", "", "Print only warnings and errors", toggle, choose(Verbosity::warnings)},
      {"-v,--verbose", "", "Print every list in full", toggle, choose(Verbosity::everything)},
      {"--log-level", "LEVEL", "ERROR, WARNING and DEBUG are the same three; INFO is the default", single,
       [&verbosity](Text v) { verbosity = parse_log_level(v); }},
  };
}

}  // namespace

Command convert_command() {
  const auto given = std::make_shared<ConvertArguments>();
  return {
      "convert",
      "Convert ONNX models, or older IRs, to an .xml and a .bin",
      "  onnx2ir model.onnx\n"
      "  onnx2ir model.onnx -o out --ir-version 7 --input \"x[1,3,224,224]\"\n"
      "  onnx2ir -m model.onnx --mean_values \"[123.7,116.3,103.5]\" --reverse_input_channels --fp16\n"
      "  onnx2ir models/ -o out --jobs 4\n\n"
      "Underscores may stand for hyphens, and --flag=value for --flag value. If a flag repeats, the last one wins.",
      path_flags(*given) + engine_flags(given->engine) + conversion_flags(given->options) +
          grouped("Messages", message_flags(given->verbosity)) + foreign_flags(),
      [given] {
        given->verify = given->verify || given->engine.uses_openvino;
        return convert(*given);
      },
  };
}

}  // namespace onnx2ir::cli
