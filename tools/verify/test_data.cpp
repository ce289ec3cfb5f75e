#include "tools/verify/test_data.hpp"

#include <algorithm>
#include <filesystem>

#include "frontends/onnx/load.hpp"
#include "support/in_file.hpp"
#include "support/path.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;

fs::path numbered(const std::string& folder, std::string_view kind, std::size_t number) {
  return to_path(folder) / fmt::format("{}_{}.pb", kind, number);
}

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

/// One tensor per port, in the ports' order. The files' own names count only if they are exactly those of the ports.
Tensors load_tensors(const std::string& folder, std::string_view kind, const std::vector<Layer*>& ports) {
  Tensors tensors;
  Feed named;
  while (is_there(numbered(folder, kind, tensors.size()))) {
    const std::string path = to_text(numbered(folder, kind, tensors.size()));
    const frontend::NamedTensor file = in_file(path, [&] { return frontend::load_tensor(path); });
    named.emplace(file.name, file.tensor);
    tensors.push_back(file.tensor);
  }
  if (tensors.size() != ports.size()) {
    fail("{} holds {}, but the model has {}", quote(folder), counted(tensors.size(), kind), ports.size());
  }
  if (std::ranges::all_of(ports, [&](const Layer* port) { return named.contains(port->name()); })) {
    std::ranges::transform(ports, tensors.begin(), [&](const Layer* port) { return named.at(port->name()); });
  }
  return tensors;
}

}  // namespace

std::vector<std::string> find_data_sets(const std::string& folder) {
  if (is_there(numbered(folder, "output", 0))) return {folder};
  std::vector<std::string> sets;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(to_path(folder), error)) {
    if (to_text(entry.path().filename()).starts_with("test_data_set_")) sets.push_back(to_text(entry.path()));
  }
  require(!error, "cannot open {}: {}", quote(folder), error.message());
  require(!sets.empty(), "{} holds neither output_0.pb nor a test_data_set_N folder", quote(folder));
  std::ranges::sort(sets);
  return sets;
}

DataSet load_data_set(const std::string& folder, const Graph& graph) {
  DataSet set{folder, {}, load_tensors(folder, "output", graph.outputs())};
  const Tensors inputs = load_tensors(folder, "input", graph.inputs());
  for (std::size_t at = 0; at < inputs.size(); ++at) set.inputs.emplace(graph.inputs()[at]->name(), inputs[at]);
  return set;
}

}  // namespace onnx2ir
