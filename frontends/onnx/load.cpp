#include "frontends/onnx/load.hpp"

#include "frontends/onnx/check.hpp"
#include "frontends/onnx/inliner.hpp"
#include "frontends/onnx/read.hpp"
#include "frontends/onnx/source.hpp"
#include "frontends/onnx/tensor_reader.hpp"
#include "frontends/onnx/wrong_file.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

enum class Role : std::uint8_t { model, library };

StoredModel read_as(Role role, Source& source) {
  try {
    StoredModel stored = read_model(source);
    if (role == Role::library) {
      require(!stored.functions.empty(), "it defines no functions");
    } else if (stored.model.graph.encoded.data() == nullptr) {
      throw Error("the file holds no graph: it is truncated, or is another kind of protobuf file, such as a tensor",
                  "pass the whole .onnx file");
    }
    return stored;
  } catch (const Error&) {
    // Only now, so that no signature can ever turn away a sound model.
    refuse_known_mistake(source.bytes());
    throw;
  }
}

void check_function(Function& function) {
  try {
    check_and_sort(function.body);
    for (const Attribute& fallback : function.defaults) {
      if (const Graph* graph = subgraph(fallback)) check_and_sort(const_cast<Graph&>(*graph));
    }
  } catch (const Error& error) {
    throw error.within("function " + quote(function.name));
  }
}

StoredModel load_as(Role role, Source& source) {
  StoredModel stored = read_as(role, source);
  if (role == Role::model) {
    check_and_sort(stored.model.graph);
    require(!stored.model.graph.outputs.empty(), "the graph has no outputs");
  }
  for (Function& function : stored.functions) check_function(function);
  return stored;
}

}  // namespace

StoredModel load_stored_model(Source& source) { return load_as(Role::model, source); }

Model inline_functions(StoredModel stored, const LoadOptions& options) {
  Model model = std::move(stored.model);
  Definitions definitions;
  add_definitions(std::move(stored.functions), "", definitions);
  for (const std::string& path : options.op_libraries) {
    try {
      Source source(path);
      StoredModel library = load_as(Role::library, source);
      add_definitions(std::move(library.functions), path, definitions);
      model.files.insert(model.files.end(), library.model.files.begin(), library.model.files.end());
    } catch (const Error& error) {
      throw error.within("operator library " + quote(path));
    }
  }
  inline_calls(model, definitions);
  return model;
}

Model load_model(const std::string& path, const LoadOptions& options) {
  Source source(path);
  return inline_functions(load_stored_model(source), options);
}

Model load_model(std::shared_ptr<const Storage> bytes, const LoadOptions& options) {
  Source source(std::move(bytes));
  return inline_functions(load_stored_model(source), options);
}

NamedTensor load_tensor(const std::string& path) {
  Source source(path);
  require_whole_message(source);
  Initializer tensor = TensorReader(source).dense(source.bytes());
  if (const auto* unsupported = std::get_if<Unsupported>(&tensor.value)) fail("{} is not supported", unsupported->what);
  return {std::move(tensor.name), std::get<Tensor>(std::move(tensor.value))};
}

}  // namespace onnx2ir::frontend
