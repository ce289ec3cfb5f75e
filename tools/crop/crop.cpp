#include "tools/crop/crop.hpp"

#include <algorithm>
#include <filesystem>

#include "ir/xml/net.hpp"
#include "ir/xml/opset/families.hpp"
#include "ir/xml/read.hpp"
#include "runtime/executor.hpp"
#include "support/in_file.hpp"
#include "support/mapped_file.hpp"
#include "support/output_file.hpp"
#include "support/path.hpp"
#include "support/text.hpp"
#include "tools/crop/archive.hpp"
#include "tools/crop/mapping_file.hpp"

namespace onnx2ir::crop {
namespace {

namespace fs = std::filesystem;

/// From each layer type to the first model that uses it.
using LayerUsers = std::map<std::string, std::string>;

std::string_view text_of(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

/// The mapping lists the parts of the IR readers as if they were layers.
constexpr std::string_view kReaderPrefix = "Reader:";

void add_operations(const std::vector<xml::NetLayer>& layers, Names& operations, Names& parts) {
  for (const xml::NetLayer& layer : layers) {
    operations.insert(layer.type);
    if (!layer.bodies.empty()) parts.emplace("control");
    for (const xml::NetBody& body : layer.bodies) add_operations(body.layers, operations, parts);
  }
}

/// By the file's operations, since one may need reading and yet leave no layer.
Names reader_parts(const xml::Net& net) {
  if (net.is_classic()) return {"classic"};
  Names operations;
  Names parts;
  add_operations(net.layers, operations, parts);
  for (const std::string& operation : operations) parts.emplace(xml::family_reading(operation));
  parts.erase("");
  return parts;
}

LayerUsers used_layers(const std::vector<std::string>& models) {
  LayerUsers users;
  for (const std::string& path : models) {
    if (!xml::is_ir_file(path)) {
      throw Error(fmt::format("{} is not an IR file", quote(path)), "convert the model first, and pass its .xml");
    }
    for_each_layer(in_file(path, [&] { return xml::read_ir(path); }), [&](const Layer& layer) {
      if (runtime::needs_kernel(layer)) users.emplace(layer.op().name(), path);
    });
    for (const std::string& part : reader_parts(xml::read_net(path)))
      users.emplace(std::string(kReaderPrefix) + part, path);
  }
  return users;
}

void require_matching(const Request& request, const MappingFile& mapping, const Names& present) {
  const auto is_present = [&](const std::string& object) { return present.contains(object); };
  const auto missing = std::ranges::find_if_not(mapping.common, is_present);
  const auto has_some = [&](const auto& layer) { return std::ranges::any_of(layer.second, is_present); };
  if (missing == mapping.common.end() && (!mapping.common.empty() || std::ranges::any_of(mapping.layers, has_some))) {
    return;
  }
  const std::string lack = missing != mapping.common.end() ? quote(*missing) : "every object listed there";
  throw Error(fmt::format("{} is not the library that {} describes: it lacks {}", quote(request.library),
                          quote(request.mapping), lack),
              "use a library and a mapping from the same build");
}

/// Objects that the mapping does not mention stay: nothing says that they are not needed.
Names unneeded_objects(const MappingFile& mapping, const LayerUsers& users) {
  Names unneeded;
  for (const auto& [layer, objects] : mapping.layers) unneeded.insert(objects.begin(), objects.end());
  for (const std::string& object : mapping.common) unneeded.erase(object);
  for (const auto& [layer, model] : users) {
    const auto entry = mapping.layers.find(lower_case(layer));
    if (entry == mapping.layers.end()) continue;
    for (const std::string& object : entry->second) unneeded.erase(object);
  }
  return unneeded;
}

/// Throws if the library no longer has something that the models need.
Report sort_layers(const Request& request, const MappingFile& mapping, const LayerUsers& users, const Names& present) {
  Report report;
  std::string missing;
  for (const auto& [layer, model] : users) {
    const auto entry = mapping.layers.find(lower_case(layer));
    const bool is_listed = entry != mapping.layers.end();
    if (is_listed && !std::ranges::includes(present, entry->second)) {
      missing += fmt::format("{}{} (for {})", missing.empty() ? "" : ", ", layer, quote(model));
    }
    if (!layer.starts_with(kReaderPrefix)) (is_listed ? report.kept_layers : report.unlisted_layers).push_back(layer);
  }
  if (!missing.empty()) {
    throw Error(fmt::format("{} has already been cropped, and lacks {}", quote(request.library), missing),
                "start from the full library");
  }
  if (report.kept_layers.empty() && !report.unlisted_layers.empty()) {
    throw Error(fmt::format("{} lists none of the models' layers, such as {}", quote(request.mapping),
                            report.unlisted_layers.front()),
                "use the mapping that was made for this library");
  }
  return report;
}

void require_separate_output(const Request& request) {
  std::vector<std::string> inputs{request.mapping};
  for (const std::string& model : request.models) inputs.insert(inputs.end(), {model, xml::weights_path(model)});
  for (const std::string& input : inputs)
    require(!is_same_file(input, request.output), "the output would overwrite {}", quote(input));
}

/// A damaged model counts, so that it is reported rather than left without its kernels.
bool looks_like_model(const std::string& xml_path) {
  if (path_exists(xml::weights_path(xml_path))) return true;
  return xml::is_ir_file(xml_path) && text_of(*MappedFile::open(xml_path)).find("<layers") != std::string_view::npos;
}

}  // namespace

Report crop_library(const Request& request) {
  require_separate_output(request);
  const std::shared_ptr<const MappedFile> library = MappedFile::open(request.library);
  const std::shared_ptr<const MappedFile> mapping_file = MappedFile::open(request.mapping);
  std::vector<Member> members = in_file(request.library, [&] { return read_archive(text_of(*library)); });
  const MappingFile mapping = in_file(request.mapping, [&] { return parse_mapping_file(text_of(*mapping_file)); });
  Names present;
  for (const Member& member : members) present.emplace(member.name);
  require_matching(request, mapping, present);

  const LayerUsers users = used_layers(request.models);
  Report report = sort_layers(request, mapping, users, present);
  report.before = {members.size(), library->bytes().size()};
  const Names unneeded = unneeded_objects(mapping, users);
  std::erase_if(members, [&](const Member& member) { return unneeded.contains(member.name); });
  OutputFile output(request.output);
  output.append(write_archive(members));
  report.after = {members.size(), output.size()};
  OutputFile::commit({&output});
  return report;
}

FoundModels find_models(const std::string& folder) {
  FoundModels found;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(to_path(folder))) {
      if (lower_case(to_text(entry.path().extension())) != ".xml" || entry.is_directory()) continue;
      const std::string path = to_text(entry.path());
      (looks_like_model(path) ? found.models : found.skipped).push_back(path);
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot search {}: {}", quote(folder), error.code().message());
  }
  if (found.models.empty()) {
    throw Error(fmt::format("there is no IR model in {}", quote(folder)), "convert the models to .xml files first");
  }
  std::ranges::sort(found.models);
  std::ranges::sort(found.skipped);
  return found;
}

}  // namespace onnx2ir::crop
