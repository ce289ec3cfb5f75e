#include "converter/source.hpp"

#include <algorithm>
#include <filesystem>

#include "frontends/onnx/load.hpp"
#include "frontends/onnx/source.hpp"
#include "ir/xml/read.hpp"
#include "mapping/table.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;

class BorrowedBytes final : public Storage {
 public:
  explicit BorrowedBytes(Bytes bytes) : Storage(bytes.size()), bytes_(bytes) {}

  const std::byte* data() const override { return bytes_.data(); }

 private:
  Bytes bytes_;
};

bool can_be_listed(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator first(folder, error);
  return !error;
}

std::vector<FoundModel> search_folder(const fs::path& folder) {
  if (!can_be_listed(folder)) return {{folder.generic_string()}};
  std::vector<FoundModel> found;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    // A virtual environment, say, holds thousands of test models.
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(ignored) ? !entry->is_symlink(ignored) && !can_be_listed(path)
                                            : lower_case(path.extension().string()) == ".onnx") {
      // A folder that cannot be read may hold models, so it fails as one would, and the others go on.
      found.push_back({path.generic_string(), path.lexically_relative(folder).generic_string()});
    }
  }
  require(!error, "cannot search {}: {}", quote(folder.string()), error.message());
  require(!found.empty(), "{} is a directory with no .onnx files", quote(folder.string()));
  std::ranges::sort(found, {}, &FoundModel::path);
  return found;
}

}  // namespace

ModelSource::ModelSource(Bytes model) : path("model"), bytes(std::make_shared<BorrowedBytes>(model)) {}

std::optional<frontend::Model> ModelSource::load_if_onnx(const std::vector<std::string>& op_libraries) const {
  if (bytes) return frontend::load_model(bytes, {op_libraries});
  std::shared_ptr<const MappedFile> file = MappedFile::open(path, MappedFile::Pipes::read);
  if (xml::is_ir(file->bytes())) return std::nullopt;
  frontend::Source source(path, std::move(file));
  return inline_functions(load_stored_model(source), {op_libraries});
}

std::vector<FoundModel> find_models(const std::vector<std::string>& paths) {
  std::vector<FoundModel> models;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const std::vector found = fs::is_directory(path, ignored) ? search_folder(path) : std::vector(1, FoundModel{path});
    models.insert(models.end(), found.begin(), found.end());
  }
  return models;
}

std::vector<std::string> distinct_outputs(const std::vector<FoundModel>& models, const std::string& folder) {
  std::vector<std::string> names;
  Tally uses;  // In lower case, for the file systems that ignore it.
  for (const FoundModel& model : models) {
    fs::path name = model.subpath.empty() ? fs::path(model.path).filename() : fs::path(model.subpath);
    ++uses[lower_case(names.emplace_back(name.replace_extension().generic_string()))];
  }
  UniqueNames taken;
  for (const auto& [name, count] : uses) {
    if (count == 1) taken.take(name);
  }
  for (std::size_t index = 0; index < models.size(); ++index) {
    std::string& name = names[index];
    if (uses[lower_case(name)] > 1) {
      const std::string parent = fs::absolute(models[index].path).lexically_normal().parent_path().filename().string();
      name = fs::path(name)
                 .replace_filename(fmt::format("{}_{}", parent, fs::path(name).filename().string()))
                 .generic_string();
      name += taken.take(lower_case(name)).substr(name.size());
    }
    name = (fs::path(folder) / name).concat(".xml").generic_string();
  }
  return names;
}

Tally tally_operators(const frontend::Graph& graph) {
  Tally tally;
  for_each_graph(graph, [&tally](const frontend::Graph& part) {
    for (const frontend::Node& node : part.nodes) ++tally[mapping::operator_name(node)];
  });
  return tally;
}

}  // namespace onnx2ir
