#include "tools/verify/openvino_engine.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "support/path.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLibraryName = "openvino_c";

/// ov_shape_t and ov_version_t.
struct ShapeView {
  std::int64_t rank = 0;
  const std::int64_t* sizes = nullptr;
};
struct VersionTexts {
  const char* build = nullptr;
  const char* description = nullptr;
};

/// A wheel has the library only under a name that ends in its version.
std::optional<std::string> library_in(const fs::path& folder) {
  std::error_code unreadable;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, unreadable)) {
    if (to_text(file.path().filename()).starts_with(shared_library_file(kLibraryName))) return to_text(file.path());
  }
  return std::nullopt;
}

/// The current folder is taken off Python's path, so that no code that came with a model can run.
std::string python_package() {
  return python_output(
      "import sys; sys.path = list(filter(None, sys.path)); from importlib.util import find_spec; "
      "print(find_spec('openvino').submodule_search_locations[0], end='')");
}

std::string find_library(std::string package) {
  if (package.empty()) {
    for (const std::string& folder : library_folders()) {
      if (const auto found = library_in(to_path(folder))) return *found;
    }
    package = python_package();
  }
  return library_in(package.empty() ? fs::path() : to_path(package) / "libs")
      .value_or(shared_library_file(kLibraryName));
}

SharedLibrary load_library(const std::string& package) {
  try {
    return SharedLibrary(find_library(package));
  } catch (const Error& error) {
    throw Error(fmt::format("OpenVINO cannot be loaded: {}", error.what()),
                "install it with 'pip install openvino' (2024.6 or later), or put the folder of its C library on the "
                "library path");
  }
}

/// OpenVINO's messages begin with a line for each place in its source that they have passed through.
std::string without_call_stack(const char* message) {
  std::istringstream lines(message != nullptr ? message : "");
  std::vector<std::string> kept;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with("Exception from ")) kept.push_back(printable(line));
  }
  return joined(kept, " ");
}

}  // namespace

void OpenVino::check(int status) const {
  if (status == 0) return;
  const Handle text(library_.function<void*()>("ov_get_last_err_msg")(), library_.function<void(void*)>("ov_free"));
  const std::string message = text ? without_call_stack(static_cast<const char*>(text.get())) : "";
  throw Error(message.empty() ? fmt::format("status {}", status) : message);
}

template <class... Arguments>
void OpenVino::call(const char* function, Arguments... arguments) const {
  check(library_.function<int(Arguments...)>(function)(arguments...));
}

template <class... Arguments>
OpenVino::Handle OpenVino::create(const char* release, const char* function, Arguments... arguments) const {
  void* object = nullptr;
  call(function, arguments..., &object);
  return {object, library_.function<void(void*)>(release)};
}

OpenVino::OpenVino(const std::string& package)
    : library_(load_library(package)), core_(create("ov_core_free", "ov_core_create")) {}

std::string OpenVino::version() const {
  VersionTexts texts;
  call("ov_get_openvino_version", &texts);
  const std::string build = texts.build;
  library_.function<void(VersionTexts*)>("ov_version_free")(&texts);
  return printable(build.substr(0, build.find('-')));
}

OpenVino::Handle OpenVino::compile(const std::string& path, const std::string& device, Precision precision) const {
  // The count is that of the property's name and value, which follow.
  using Compile = int(void*, const char*, const char*, std::size_t, void**, ...);
  void* model = nullptr;
  check(library_.function<Compile>("ov_core_compile_model_from_file")(core_.get(), path.c_str(), device.c_str(),
                                                                      precision == Precision::accurate ? 2 : 0, &model,
                                                                      "EXECUTION_MODE_HINT", "ACCURACY"));
  return {model, library_.function<void(void*)>("ov_compiled_model_free")};
}

std::string OpenVino::precision_of(const Handle& model) const {
  try {
    const Handle text = create("ov_free", "ov_compiled_model_get_property", model.get(), "INFERENCE_PRECISION_HINT");
    return printable(static_cast<const char*>(text.get()));
  } catch (const Error&) {
    return {};
  }
}

std::span<std::byte> OpenVino::memory_of(const Handle& tensor) const {
  std::size_t size = 0;
  void* data = nullptr;
  call("ov_tensor_get_byte_size", tensor.get(), &size);
  if (size > 0) call("ov_tensor_data", tensor.get(), &data);
  return {static_cast<std::byte*>(data), size};
}

// The request's own tensor is filled, since the numbers of the C API's element types differ between releases.
void OpenVino::set_input(const Handle& request, std::size_t index, const Tensor& input) const {
  const Handle tensor = create("ov_tensor_free", "ov_infer_request_get_input_tensor_by_index", request.get(), index);
  if (input.rank() > 0) {
    call("ov_tensor_set_shape", tensor.get(), ShapeView{std::ssize(input.shape()), input.shape().data()});
  }
  const std::span<std::byte> memory = memory_of(tensor);
  require(memory.size() == input.byte_size(), "input {} has another type there than {}", index, input.element());
  std::ranges::copy(input.bytes(), memory.begin());
}

Tensor OpenVino::output(const Handle& request, std::size_t index, ElementType element) const {
  const Handle tensor = create("ov_tensor_free", "ov_infer_request_get_output_tensor_by_index", request.get(), index);
  ShapeView view;
  call("ov_tensor_get_shape", tensor.get(), &view);
  Ints shape(view.sizes, view.sizes + view.rank);
  call("ov_shape_free", &view);
  return {element, std::move(shape), std::make_shared<Buffer>(Bytes(memory_of(tensor)))};
}

OpenVino::Run OpenVino::run(const std::string& path, const Graph& graph, const std::vector<Tensors>& steps,
                            const std::string& device, Precision precision) const {
  const Handle model = compile(path, device, precision);
  const Handle request = create("ov_infer_request_free", "ov_compiled_model_create_infer_request", model.get());
  for (const Tensors& inputs : steps) {
    for (std::size_t index = 0; index < inputs.size(); ++index) set_input(request, index, inputs[index]);
    call("ov_infer_request_infer", request.get());
  }
  Run result{.precision = precision_of(model)};
  for (const Layer* port : graph.outputs()) {
    result.outputs.push_back(output(request, result.outputs.size(), port->input(0).element()));
  }
  return result;
}

}  // namespace onnx2ir
