// The native half of the Python package. It has a C interface and needs nothing of Python, so that one build serves
// every version. onnx2ir/_native.py calls it through ctypes.
#include <nlohmann/json.hpp>
#include "converter/foreign_ir/read.hpp"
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

using Json = nlohmann::json;

/// A call's arguments are a JSON object, in which the number of a blob stands for its bytes. Paths are blobs, since a
/// file's name need not be UTF-8. The answer is JSON too, and is followed by the bytes that it refers to.
class Call {
 public:
  Call(const char* arguments, const char* const* blobs, const std::size_t* sizes)
      : arguments_(Json::parse(arguments)), blobs_(blobs), sizes_(sizes) {}

  const Json& operator[](const char* name) const { return arguments_.at(name); }
  std::string text(const Json& blob) const { return std::string(view(blob)); }
  std::string text(const char* name) const { return text(arguments_.at(name)); }
  Bytes bytes(const Json& blob) const { return std::as_bytes(std::span(view(blob))); }

  ModelSource source() const {
    return (*this)["is_path"] ? ModelSource(text("model")) : ModelSource(bytes((*this)["model"]));
  }

  ConvertOptions options() const {
    Graph::Metadata given;
    for (const Json& option : (*this)["options"]) given.emplace_back(option.at(0), text(option.at(1)));
    return checked_options(given);
  }

  /// What stands for these bytes in the answer.
  Json attach(std::string_view contents) {
    attached_ += contents;
    return {{"$bytes", {attached_.size() - contents.size(), attached_.size()}}};
  }
  const std::string& attached() const { return attached_; }

 private:
  std::string_view view(const Json& blob) const {
    return {blobs_[blob.get<std::size_t>()], sizes_[blob.get<std::size_t>()]};
  }

  Json arguments_;
  const char* const* blobs_;
  const std::size_t* sizes_;
  std::string attached_;
};

Json convert_model(Call& call) {
  const Converted done = convert_source(call.source(), call.text("destination"), call.options());
  return {{"xml", call.attach(done.xml_path)},
          {"bin", call.attach(done.bin_path)},
          {"layers", done.layers},
          {"kept_fp32", done.kept_fp32},
          {"warnings", done.warnings},
          {"compatibility", done.compatibility},
          {"weight_errors", done.weight_errors},
          {"tokenizer_command", done.tokenizer_command}};
}

Json cover_model(Call& call) {
  const ConvertOptions options = call.options();
  return to_json(Coverage{options.target, {cover(call.source(), options, call["in_all_releases"])}});
}

Json verify_model(Call& call) {
  VerifyOptions wanted{.engine = {.package = call.text("package")}};
  if (!call["options"].is_null()) wanted.conversion = call.options();
  for (const auto& [name, array] : call["inputs"].items()) {
    const std::optional<ElementType> element = parse_element_type(array.at(0).get<std::string>());
    if (!element) throw std::invalid_argument(fmt::format("input {} has a type that an IR cannot take", quote(name)));
    wanted.inputs[name] = Tensor(*element, array.at(1).get<Ints>(), std::make_shared<Buffer>(call.bytes(array.at(2))));
  }
  VerifySettings settings{.shape = call["shape"],
                          .data = call.text("data"),
                          .seed = call["seed"],
                          .engine = call["engine"],
                          .device = call["device"]};
  if (!call["tolerance"].is_null()) settings.tolerance = call["tolerance"].get<double>();
  const Verified done = verify_files(call.text("model"), call.text("xml"), settings, wanted);
  return {{"passed", done.passed},
          {"errors", done.errors},
          {"first_divergence", done.first_divergence ? Json(*done.first_divergence) : Json()},
          {"warnings", done.warnings},
          {"report", done.report},
          {"errors_at_default_precision", done.errors_at_default_precision}};
}

/// The inputs that `verify` would try, by their place in its order of trying. Null once there are no more.
Json made_up_inputs(Call& call) {
  const Graph graph = read_any_ir(call.text("xml"));
  const std::vector<Recipe> recipes = recipes_for(graph, {});
  const auto attempt = call["attempt"].get<std::size_t>();
  if (attempt >= recipes.size()) return {};
  Json arrays = Json::object();
  for (const auto& [name, tensor] : sample_inputs(graph, {}, recipes[attempt], call["seed"])) {
    arrays[name] =
        Json::array({to_string(tensor.element()), tensor.shape(),
                     call.attach({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.byte_size()})});
  }
  return arrays;
}

Json simplify_model(Call& call) {
  const Simplified done = simplify(call.text("model"), call.text("destination"), {call["input"], call["verify"]});
  return {{"operators_before", done.operators_before},
          {"operators_after", done.operators_after},
          {"warnings", done.warnings}};
}

Json inspect_source(Call& call) {
  const ModelSource source = call.source();
  return in_file(source.path, [&] { return to_json(inspect_model(source)); });
}

Json list_operators(Call& call) { return to_json(supported_operators(*call.options().target)); }

Json escape_name(Call& call) { return escaped_name(call["name"].get<std::string>()); }

/// The version, and for each option whether it is a toggle.
Json describe_library(Call& /*call*/) {
  Json options;
  for (const OptionRow& row : option_table()) options[std::string(row.name)] = row.kind == OptionRow::Kind::toggle;
  return {{"version", version()}, {"options", options}};
}

std::string answer(std::string_view function, Call& call) {
  const std::map<std::string_view, Json (*)(Call&)> functions{
      {"convert", convert_model},         {"coverage", cover_model},     {"verify", verify_model},
      {"made_up_inputs", made_up_inputs}, {"simplify", simplify_model},  {"inspect", inspect_source},
      {"operators", list_operators},      {"escaped_name", escape_name}, {"library", describe_library}};
  Json reply;
  try {
    reply["result"] = functions.at(function)(call);
  } catch (const std::invalid_argument& error) {
    reply["bad_option"] = printable(error.what(), "\n");
  } catch (const Json::type_error& error) {
    reply["bad_type"] = error.what();
  } catch (const std::exception& failure) {
    const bool is_explained = typeid(failure) == typeid(std::runtime_error);
    reply["failure"] = printable(is_explained ? failure.what() : describe_failure(failure), "\n");
  }
  return reply.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n' + call.attached();
}

}  // namespace

}  // namespace onnx2ir

/// Returns the answer, which `onnx2ir_free` takes back; or null if there was no memory for one, or the arguments are no
/// JSON.
extern "C" ONNX2IR_API const char* onnx2ir_call(const char* function, const char* arguments, const char* const* blobs,
                                                const std::size_t* sizes, std::size_t* answer_size) {
  try {
    onnx2ir::Call call(arguments, blobs, sizes);
    const std::string answer = onnx2ir::answer(function, call);
    auto* const copy = new char[*answer_size = answer.size()];
    std::ranges::copy(answer, copy);
    return copy;
  } catch (const std::exception&) {
    return nullptr;
  }
}

extern "C" ONNX2IR_API void onnx2ir_free(const char* answer) { delete[] answer; }
