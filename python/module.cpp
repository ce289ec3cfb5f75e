// The native half of the Python package. It takes and gives plain values; onnx2ir/__init__.py makes them Pythonic.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "ir/xml/read.hpp"
#include "library/library.hpp"
#include "support/in_file.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"
#include "tools/coverage/coverage.hpp"
#include "tools/inspect/inspect.hpp"
#include "tools/inspect/tables.hpp"
#include "tools/verify/sample_inputs.hpp"

namespace onnx2ir {
namespace {

namespace py = pybind11;
using namespace py::literals;

/// A tensor as its element type, its shape and its bytes.
using Array = std::tuple<std::string, Ints, py::bytes>;
using Arrays = std::map<std::string, Array>;

/// The Python exception for whatever is wrong with a model or a file.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// `work` throws as the library does.
template <class Work>
auto as_library_call(const Work& work) {
  const py::gil_scoped_release released;
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw Failure(printable(error.what(), "\n"));
  }
}

template <class Work>
auto without_gil(const Work& work) {
  return as_library_call([&work] { return throwing<std::runtime_error>(work); });
}

Bytes bytes_of(const py::bytes& object) {
  const auto text = static_cast<std::string_view>(object);
  return std::as_bytes(std::span(text));
}

/// Paths come as bytes too, since a file's name need not be UTF-8.
ModelSource source_of(const py::bytes& model, bool is_path) {
  return is_path ? ModelSource(static_cast<std::string>(model)) : ModelSource(bytes_of(model));
}

py::dict convert_model(const py::bytes& model, bool is_path, const std::string& destination,
                       const Graph::Metadata& options) {
  const ModelSource source = source_of(model, is_path);
  const ConvertOptions parsed = checked_options(options);
  const Converted done = without_gil([&] { return convert_source(source, destination, parsed); });
  return py::dict("xml"_a = py::bytes(done.xml_path), "bin"_a = py::bytes(done.bin_path), "layers"_a = done.layers,
                  "kept_fp32"_a = done.kept_fp32, "warnings"_a = done.warnings, "compatibility"_a = done.compatibility);
}

std::string cover_model(const py::bytes& model, bool is_path, const Graph::Metadata& options, bool in_all_releases) {
  const ModelSource source = source_of(model, is_path);
  const ConvertOptions parsed = checked_options(options);
  return without_gil([&] { return to_json(Coverage{parsed.target, {cover(source, parsed, in_all_releases)}}); });
}

py::dict verify_model(const std::string& model, const std::string& xml, const Arrays& inputs,
                      const std::string& shape_text, const std::string& data, std::uint64_t seed,
                      std::optional<double> tolerance, const std::optional<Graph::Metadata>& options,
                      const std::string& engine, const std::string& device, const std::string& package) {
  VerifyOptions wanted{.engine = {.package = package}};
  if (options) wanted.conversion = checked_options(*options);
  for (const auto& [name, array] : inputs) {
    const auto& [type, shape, bytes] = array;
    const std::optional<ElementType> element = parse_element_type(type);
    if (!element) throw py::value_error(fmt::format("input {} has a type that an IR cannot take", quote(name)));
    wanted.inputs[name] = Tensor(*element, shape, std::make_shared<Buffer>(bytes_of(bytes)));
  }
  const Verified done = without_gil(
      [&] { return verify_files(model, xml, {{}, shape_text, data, seed, tolerance, {}, engine, device}, wanted); });
  return py::dict("passed"_a = done.passed, "errors"_a = done.errors, "first_divergence"_a = done.first_divergence,
                  "warnings"_a = done.warnings, "report"_a = done.report,
                  "errors_at_default_precision"_a = done.errors_at_default_precision);
}

/// The inputs that `verify` would try, by their place in its order of trying. Nothing once there are no more.
std::optional<Arrays> made_up_inputs(const std::string& xml, std::uint64_t seed, std::size_t attempt) {
  const std::optional<Feed> feed = without_gil([&]() -> std::optional<Feed> {
    const Graph graph = xml::read_ir(xml);
    const std::vector<Recipe> recipes = recipes_for(graph, {});
    if (attempt >= recipes.size()) return std::nullopt;
    return sample_inputs(graph, {}, recipes[attempt], seed);
  });
  if (!feed) return std::nullopt;
  Arrays arrays;
  for (const auto& [name, tensor] : *feed) {
    const py::bytes bytes(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byte_size());
    arrays.emplace(name, Array(to_string(tensor.element()), tensor.shape(), bytes));
  }
  return arrays;
}

py::dict simplify_model(const std::string& model, const std::string& destination, const std::string& input,
                        bool check) {
  const Simplified done = as_library_call([&] { return simplify(model, destination, {input, check}); });
  return py::dict("operators_before"_a = done.operators_before, "operators_after"_a = done.operators_after,
                  "warnings"_a = done.warnings);
}

std::string inspect_as_json(const py::bytes& model, bool is_path) {
  const ModelSource source = source_of(model, is_path);
  return without_gil([&] { return in_file(source.path, [&] { return to_json(inspect_model(source)); }); });
}

std::string operators_as_json(const std::string& target) {
  return to_json(supported_operators(*checked_options({{"target", target}}).target));
}

/// For each option, whether it is a toggle.
std::map<std::string_view, bool> option_names() {
  std::map<std::string_view, bool> names;
  for (const OptionRow& row : option_table()) names[row.name] = row.kind == OptionRow::Kind::toggle;
  return names;
}

void define(py::module_& module) {
  py::register_local_exception<Failure>(module, "Error");
  module.attr("options") = option_names();
  module.def("escaped_name", escaped_name);
  module.def("inspect", inspect_as_json);
  module.attr("version") = version();
  module.def("convert", convert_model);
  module.def("coverage", cover_model);
  module.def("operators", operators_as_json);
  module.def("verify", verify_model);
  module.def("made_up_inputs", made_up_inputs);
  module.def("simplify", simplify_model);
}

}  // namespace
}  // namespace onnx2ir

PYBIND11_MODULE(_native, module) { onnx2ir::define(module); }  // NOLINT: the macro's own code
