#include "tools/verify/feed.hpp"

#include <algorithm>

#include "frontends/onnx/load.hpp"
#include "runtime/helpers/convert.hpp"
#include "runtime/npy.hpp"
#include "support/in_file.hpp"
#include "support/mapped_file.hpp"

namespace onnx2ir {
namespace {

std::string list_inputs(const Graph& graph) {
  std::string text;
  for (const Layer* input : graph.inputs()) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", quote(input->name()), input->output().type());
  }
  return text.empty() ? "the model has no inputs" : "the model's inputs are " + text;
}

InputFile resolve(const std::string& argument, std::size_t place, const Graph& graph) {
  for (std::size_t end = argument.size(); end-- > 0;) {
    if (argument[end] != '=') continue;
    if (const Layer* input = find_input(graph, argument.substr(0, end)))
      return {input->name(), argument.substr(end + 1)};
  }
  if (const std::size_t end = argument.find('='); end != std::string::npos) {
    throw Error(fmt::format("there is no input {}", quote(argument.substr(0, end))), list_inputs(graph));
  }
  if (place >= graph.inputs().size()) throw Error("there are more files than inputs", list_inputs(graph));
  return {graph.inputs()[place]->name(), argument};
}

/// The way back finds rounding, and the doubles find a change of sign.
bool has_same_values(const Tensor& original, const Tensor& converted) {
  using runtime::convert;
  return convert(converted, original.element()) == original &&
         convert(converted, ElementType::f64) == convert(original, ElementType::f64);
}

Tensor adapted(const Tensor& given, const Layer& input) {
  const TensorType& type = input.output().type();
  Tensor tensor = runtime::convert(given, type.element);
  if (!converts_exactly(given.element(), type.element) && !has_same_values(given, tensor)) {
    throw Error(fmt::format("input {} is {}, and the given {} values do not all fit into that", quote(input.name()),
                            type.element, given.element()),
                fmt::format("save them as {}", type.element));
  }
  const bool is_one_number = tensor.size() == 1 && tensor.rank() <= 1;
  if (is_one_number && (type.shape == Shape() || type.shape == Shape{1})) return tensor.reshaped(type.shape->to_ints());
  return tensor;
}

}  // namespace

Tensor load_tensor_file(const std::string& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  return in_file(path, [&] {
    if (runtime::is_npy(file->bytes())) return runtime::read_npy(*file->view(0, file->bytes().size()));
    try {
      return frontend::load_tensor(path).tensor;
    } catch (const Error& error) {
      throw Error(fmt::format("it is not a .npy file, nor can it be read as an ONNX tensor: {}", error.what()),
                  "write the array with numpy.save");
    }
  });
}

std::vector<InputFile> resolve_input_files(const std::vector<std::string>& arguments, const Graph& graph) {
  std::vector<InputFile> files;
  files.reserve(arguments.size());
  for (const std::string& argument : arguments) files.push_back(resolve(argument, files.size(), graph));
  return files;
}

Feed load_feed(const std::vector<InputFile>& files) {
  Feed feed;
  for (const auto& [name, path] : files) {
    require(feed.emplace(name, load_tensor_file(path)).second, "input {} is given twice", quote(name));
  }
  return feed;
}

Tensors inputs_for(const Graph& graph, const Feed& feed) {
  Tensors tensors;
  for (const Layer* input : graph.inputs()) {
    const auto given = feed.find(input->name());
    if (given == feed.end()) {
      throw Error(fmt::format("input {} ({}) is not given", quote(input->name()), input->output().type()),
                  fmt::format("add --input {}=FILE.npy", printable(input->name())));
    }
    tensors.push_back(adapted(given->second, *input));
  }
  return tensors;
}

const Layer* find_input(const Graph& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.inputs(), name, &Layer::name);
  return found != graph.inputs().end() ? *found : nullptr;
}

}  // namespace onnx2ir
