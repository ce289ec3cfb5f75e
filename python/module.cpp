// The native half of the Python package. It takes and gives plain values; onnx2ir/__init__.py makes them Pythonic.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "converter/library/library.hpp"
#include "converter/report/coverage.hpp"
#include "converter/simplify/simplify.hpp"
#include "converter/verify/sample_inputs.hpp"
#include "converter/verify/verify.hpp"
#include "ir/text.hpp"
#include "ir/xml/read.hpp"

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

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  try {
    return with_plain_errors(work);
  } catch (const std::runtime_error& error) {
    throw Failure(printable(error.what(), "\n"));
  }
}

Bytes bytes_of(const py::bytes& object) {
  const auto text = static_cast<std::string_view>(object);
  return std::as_bytes(std::span(text));
}

/// Paths come as bytes too, since a file's name need not be UTF-8.
ModelSource source_of(const py::bytes& model, bool is_path) {
  return is_path ? ModelSource(static_cast<std::string>(model)) : ModelSource(bytes_of(model));
}

py::dict convert_model(const py::bytes& model, bool is_path, const std::string& destination, const Options& options) {
  const ModelSource source = source_of(model, is_path);
  const ConvertOptions parsed = parse_options(options);
  const Converted done = without_gil([&] { return convert_source(source, destination, parsed); });
  return py::dict("xml"_a = py::bytes(done.xml_path), "bin"_a = py::bytes(done.bin_path), "layers"_a = done.layers,
                  "kept_fp32"_a = done.kept_fp32, "warnings"_a = done.warnings);
}

std::string cover_model(const py::bytes& model, bool is_path, const Options& options) {
  const ModelSource source = source_of(model, is_path);
  const ConvertOptions parsed = parse_options(options);
  return without_gil([&] { return to_json(Coverage{parsed.ir_version, {cover(source, parsed)}}); });
}

py::dict to_dict(const Verification& verification) {
  std::map<std::string, double> errors;
  std::optional<std::string> first_divergence;
  for (const Trial& trial : verification.trials) {
    for (const Difference& output : trial.outputs) {
      double& error = errors[printable(output.name)];
      error = output.is_incomparable ? std::numeric_limits<double>::infinity() : std::max(error, output.largest_error);
    }
    if (trial.first_divergence && !first_divergence) first_divergence = printable(trial.first_divergence->name);
  }
  return py::dict("passed"_a = verification.passed(), "errors"_a = errors, "first_divergence"_a = first_divergence,
                  "warnings"_a = verification.warnings, "report"_a = printable(to_string(verification), "\n"));
}

py::dict verify_model(const std::string& model, const std::string& xml, const Arrays& inputs, const std::string& data,
                      std::uint64_t seed, std::optional<double> tolerance, const std::optional<Options>& options) {
  VerifyOptions wanted{.data_folder = data, .seed = seed, .tolerance = tolerance};
  if (options) {
    wanted.conversion = parse_options(*options);
    wanted.op_libraries = options->op_libraries;
  }
  for (const auto& [name, array] : inputs) {
    const auto& [type, shape, bytes] = array;
    const std::optional<ElementType> element = parse_element_type(type);
    if (!element) throw py::value_error(fmt::format("input {} has a type that an IR cannot take", quote(name)));
    wanted.inputs[name] = Tensor(*element, shape, std::make_shared<Buffer>(bytes_of(bytes)));
  }
  return to_dict(without_gil([&] { return verify(model, xml, wanted); }));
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

py::dict simplify_model(const std::string& model, const std::string& destination, const Options& shapes, bool check) {
  const SimplifyOptions options{.inputs = parse_options(shapes).edits.inputs, .verify = check};
  const Simplification done = without_gil([&] {
    Simplification result = simplify(model, destination, options);
    if (result.verification) require(result.verification->passed(), "{}", to_string(*result.verification));
    return result;
  });
  const auto named = [](const Tally& tally) {
    Tally result;
    for (const auto& [name, count] : tally) result[printable(name)] = count;
    return result;
  };
  return py::dict("operators_before"_a = named(done.operators_before),
                  "operators_after"_a = named(done.operators_after), "warnings"_a = describe_by_kind(done.warnings));
}

void define(py::module_& module) {
  py::register_local_exception<Failure>(module, "Error");
  py::class_<Options>(module, "Options", py::module_local())
      .def(py::init())
      .def_readwrite("ir_version", &Options::ir_version)
      .def_readwrite("input", &Options::input)
      .def_readwrite("input_shape", &Options::input_shape)
      .def_readwrite("output", &Options::output)
      .def_readwrite("batch", &Options::batch)
      .def_readwrite("layout", &Options::layout)
      .def_readwrite("source_layout", &Options::source_layout)
      .def_readwrite("target_layout", &Options::target_layout)
      .def_readwrite("reverse_input_channels", &Options::reverse_input_channels)
      .def_readwrite("mean_values", &Options::mean_values)
      .def_readwrite("scale_values", &Options::scale_values)
      .def_readwrite("fp16", &Options::fp16)
      .def_readwrite("tensor_iterator", &Options::tensor_iterator)
      .def_readwrite("keep_unknown", &Options::keep_unknown)
      .def_readwrite("op_libraries", &Options::op_libraries)
      .def_readwrite("disabled_passes", &Options::disabled_passes);
  module.attr("version") = version();
  module.def("convert", convert_model);
  module.def("coverage", cover_model);
  module.def("verify", verify_model);
  module.def("made_up_inputs", made_up_inputs);
  module.def("simplify", simplify_model);
}

}  // namespace
}  // namespace onnx2ir

PYBIND11_MODULE(_native, module) { onnx2ir::define(module); }  // NOLINT: the macro's own code
