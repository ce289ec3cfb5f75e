#include "converter/source.hpp"

#include <algorithm>
#include <filesystem>

#include "frontends/onnx/load.hpp"
#include "frontends/onnx/source.hpp"
#include "ir/xml/read.hpp"
#include "mapping/table.hpp"
#include "support/path.hpp"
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
  if (!can_be_listed(folder)) return {{to_text(folder)}};
  std::vector<FoundModel> found;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    // A virtual environment, say, holds thousands of test models.
    if (to_text(path.filename()).starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(ignored) ? !entry->is_symlink(ignored) && !can_be_listed(path)
                                            : lower_case(to_text(path.extension())) == ".onnx") {
      // A folder that cannot be read may hold models, so it fails as one would, and the others go on.
      found.push_back({to_text(path), to_text(path.lexically_relative(folder))});
    }
  }
  require(!error, "cannot search {}: {}", quote(to_text(folder)), error.message());
  require(!found.empty(), "{} is a directory with no .onnx files", quote(to_text(folder)));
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
    const std::vector found =
        fs::is_directory(to_path(path), ignored) ? search_folder(to_path(path)) : std::vector(1, FoundModel{path});
    models.insert(models.end(), found.begin(), found.end());
  }
  return models;
}

std::vector<std::string> distinct_outputs(const std::vector<FoundModel>& models, const std::string& folder) {
  std::vector<std::string> names;
  Tally uses;  // In lower case, for the file systems that ignore it.
  for (const FoundModel& model : models) {
    fs::path name = model.subpath.empty() ? to_path(model.path).filename() : to_path(model.subpath);
    ++uses[lower_case(names.emplace_back(to_text(name.replace_extension())))];
  }
  UniqueNames taken;
  for (const auto& [name, count] : uses) {
    if (count == 1) taken.take(name);
  }
  for (std::size_t index = 0; index < models.size(); ++index) {
    std::string& name = names[index];
    if (uses[lower_case(name)] > 1) {
      const std::string parent =
          to_text(fs::absolute(to_path(models[index].path)).lexically_normal().parent_path().filename());
      const fs::path plain = to_path(name);
      name = to_text(plain.parent_path() / to_path(fmt::format("{}_{}", parent, to_text(plain.filename()))));
      name += taken.take(lower_case(name)).substr(name.size());
    }
    name = to_text(to_path(folder) / to_path(name)).append(".xml");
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
