#include "converter/companions.hpp"
#include <algorithm>
#include <filesystem>
#include <fstream>
#include "converter/ultralytics.hpp"
#include "support/mapped_file.hpp"
#include "support/path.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;

void write_ultralytics_file(const Graph& graph, const std::string& xml_path, std::vector<Problem>& warnings) {
  const std::optional<std::string> yaml = ultralytics_metadata(graph);
  if (!yaml) return;
  const std::string path = to_text(to_path(xml_path).replace_filename(kUltralyticsFile));
  std::string heading;
  if (std::ifstream old(to_path(path), std::ios::binary);
      std::getline(old, heading) && heading + '\n' != kUltralyticsHeading) {
    warnings.push_back({.cause = fmt::format("{} is kept as it is, though it may describe another model", quote(path)),
                        .remedy = "delete it to have it written from this model's metadata"});
    return;
  }
  OutputFile file(path);
  file.append(*yaml);
  OutputFile::commit({&file});
}

void copy_configuration(const fs::path& from, WrittenIr& written) {
  const std::string to = to_text(to_path(written.xml.path).replace_filename(from.filename()));
  std::error_code ignored;
  if (!fs::is_regular_file(from, ignored) || is_same_file(to_text(from), to)) return;
  const std::shared_ptr<const MappedFile> source = MappedFile::open(to_text(from));
  if (path_exists(to) && !std::ranges::equal(MappedFile::open(to)->bytes(), source->bytes())) {
    written.warnings.push_back(
        {.cause = fmt::format("{} is kept as it is, though it differs from the model's", quote(to)),
         .remedy = "delete it to have it copied"});
    return;
  }
  OutputFile file(to);
  file.append(source->bytes());
  OutputFile::commit({&file});
  written.copied.push_back(to);
}

std::string parent_folder(const fs::path& path) { return path.has_parent_path() ? to_text(path.parent_path()) : "."; }

}  // namespace

std::string model_folder_of(const std::string& model_path) {
  const fs::path beside = to_path(parent_folder(to_path(model_path)));
  std::error_code ignored;
  return beside.filename() == "onnx" && !fs::exists(beside / "config.json", ignored) ? parent_folder(beside)
                                                                                     : to_text(beside);
}

void write_companions(const Conversion& conversion, WrittenIr& written) {
  write_ultralytics_file(conversion.graph, written.xml.path, written.warnings);
  if (!conversion.model_folder) return;
  for (const char* name : {"config.json", "generation_config.json"})
    copy_configuration(to_path(*conversion.model_folder) / name, written);
  written.tokenizer_command =
      fmt::format("convert_tokenizer {} --with-detokenizer --left-padding -o {}", shell_word(*conversion.model_folder),
                  shell_word(parent_folder(to_path(written.xml.path))));
}

}  // namespace onnx2ir
