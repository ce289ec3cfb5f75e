#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "support/text.hpp"
#include "tools/crop/crop.hpp"

namespace onnx2ir::cli {
namespace {

struct CropArguments {
  crop::Request request;
  std::string folder;
};

void add_models(std::string_view list, std::vector<std::string>& models) {
  while (!list.empty()) {
    const std::string_view path = list.substr(0, list.find(','));
    if (!path.empty()) models.emplace_back(path);
    list.remove_prefix(std::min(path.size() + 1, list.size()));
  }
}

std::string describe(const crop::Report::Extent& extent) {
  return fmt::format("{} in {}", human_size(extent.bytes), counted(extent.objects, "object"));
}

int crop_library(CropArguments arguments) {
  crop::Request& request = arguments.request;
  if (request.models.empty() == arguments.folder.empty()) {
    throw UsageError("exactly one of --modelFile and --modelFolderPath is required");
  }
  if (request.output.empty()) request.output = request.library;
  if (request.models.empty()) {
    const crop::FoundModels found = crop::find_models(arguments.folder);
    for (const std::string& path : found.skipped) print_warning(fmt::format("{} is not an IR, and is skipped", path));
    request.models = found.models;
  }

  const crop::Report report = crop::crop_library(request);
  for (const std::string& layer : report.unlisted_layers) {
    print_warning(fmt::format("{} has no line for {} layers", request.mapping, layer));
  }
  const std::string kept = joined({report.kept_layers.begin(), report.kept_layers.end()});
  print(fmt::format("{}, cropped for {}\n  Kept    {}\n  Before  {}\n  After   {}", request.output,
                    counted(request.models.size(), "model"), kept.empty() ? "no kernel" : kept, describe(report.before),
                    describe(report.after)));
  return kDone;
}

}  // namespace

Command crop_command() {
  using enum Option::Kind;
  const auto given = std::make_shared<CropArguments>();
  crop::Request* request = &given->request;
  return {
      "crop",
      "Cut the runtime library down to the kernels that some models need",
      "  onnx2ir crop --packageFile=libonnx2ir_runtime.a --configFile=cropper_mapping_cpu.cfg \\\n"
      "      --modelFile=a.xml,b.xml --outputFile=libsmall.a",
      {
          {"--packageFile", "LIB.a", "The static library", single, [request](Text v) { request->library = v; }, true},
          {"--configFile", "MAP.cfg", "The mapping from layers to its objects", single,
           [request](Text v) { request->mapping = v; }, true},
          {"--modelFile", "A.xml,B.xml", "The models", many, [request](Text v) { add_models(v, request->models); }},
          {"--modelFolderPath", "DIR", "Or every model in this folder and below it", single,
           [given](Text v) { given->folder = v; }},
          {"--outputFile", "OUT.a", "Where to write (default: replace the library)", single,
           [request](Text v) { request->output = v; }},
      },
      [given] { return crop_library(*given); },
  };
}

}  // namespace onnx2ir::cli
