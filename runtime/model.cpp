#include <algorithm>

#include <list>
#include <mutex>
#include "ir/builder.hpp"
#include "ir/layers/basic.hpp"
#include "ir/xml/read.hpp"
#include "onnx2ir/runtime.hpp"
#include "runtime/evaluate.hpp"
#include "runtime/executor.hpp"
#include "runtime/npy.hpp"
#include "support/mapped_file.hpp"
#include "support/text.hpp"

namespace onnx2ir::runtime {
namespace {

/// The API's callers see only the message, so the remedy joins it.
template <class Work>
auto reading(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}: {}{}{}", printable(path), error.what(), error.remedy().empty() ? "" : "; ", error.remedy()));
  }
}

Tensor copy_of(std::string_view element_type, Ints shape, Bytes bytes) {
  const std::optional<ElementType> element = parse_element_type(element_type);
  require(element && element != ElementType::undefined, "{} is not an element type", quote(element_type));
  return {*element, std::move(shape), std::make_shared<Buffer>(bytes)};
}

/// Computes once what every run would: the widening of FP16 weights, for instance.
void fold_constants(Graph& graph) {
  const auto is_constant = [](Value value) { return value.made_by<Constant>() != nullptr; };
  Builder builder(graph);
  for (auto position = graph.begin(); position != graph.end(); ++position) {
    const Layer& layer = *position;
    if (!needs_kernel(layer) || layer.traits().opaque || !std::ranges::all_of(layer.inputs(), is_constant)) continue;
    Tensors operands;
    for (const Value input : layer.inputs()) operands.push_back(input.made_by<Constant>()->value);
    const Tensors results = evaluate(layer.op(), operands);
    builder.insert_before(position);
    for (std::size_t index = 0; index < results.size(); ++index) {
      Graph::replace_uses(layer.output(index), builder.constant(results[index]));
    }
  }
  graph.erase_dead_layers();
}

Graph load(const std::string& xml_path) {
  Graph graph = xml::read_ir(xml_path);
  require_kernels(graph);
  fold_constants(graph);
  return graph;
}

Port port_of(const std::string& name, const TensorType& type) {
  Port port{name, std::string(to_string(type.element)), std::nullopt};
  if (!type.shape) return port;
  port.shape.emplace();
  for (const Dim& dim : *type.shape) port.shape->push_back(dim.is_static() ? dim.value() : -1);
  return port;
}

}  // namespace

struct Array::Contents {
  Tensor tensor;
};

Array::Array(Contents contents) : contents_(std::make_shared<const Contents>(std::move(contents))) {}

Array::Array(std::string_view element_type, std::vector<std::int64_t> shape, std::span<const std::byte> bytes)
    : Array(Contents{copy_of(element_type, std::move(shape), bytes)}) {}

Array Array::load_npy(const std::string& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  return Array(Contents{reading(path, [&] { return read_npy(*file->view(0, file->bytes().size())); })});
}

std::string_view Array::element_type() const { return to_string(contents_->tensor.element()); }
const std::vector<std::int64_t>& Array::shape() const { return contents_->tensor.shape(); }
std::span<const std::byte> Array::bytes() const { return contents_->tensor.values<std::byte>(); }

void Array::expect_type(std::string_view name) const {
  require(name == element_type(), "the array holds {}, not {}", element_type(), name);
}

struct Model::Loaded {
  explicit Loaded(const std::string& xml_path) : graph(load(xml_path)), executor(graph) {
    for (const Layer* input : graph.inputs()) inputs.push_back(port_of(input->name(), input->output().type()));
    for (const Layer* output : graph.outputs()) outputs.push_back(port_of(output->name(), output->input(0).type()));
  }

  const Graph graph;
  const Executor executor;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Each run borrows one, so there are as many as have ever run at once.
  std::list<Session> idle_sessions;
  std::mutex sessions_lock;
};

Model::Model(const std::string& xml_path)
    : loaded_(reading(xml_path, [&] { return std::make_shared<Loaded>(xml_path); })) {}

const std::vector<Port>& Model::inputs() const { return loaded_->inputs; }
const std::vector<Port>& Model::outputs() const { return loaded_->outputs; }

std::vector<Array> Model::run(const std::vector<Array>& inputs) const {
  State fresh;
  return run(inputs, fresh);
}

std::vector<Array> Model::run(const std::vector<Array>& inputs, State& state) const {
  std::list<Session> borrowed;
  if (const std::scoped_lock held(loaded_->sessions_lock); loaded_->idle_sessions.empty()) {
    borrowed.push_back({.pool = BufferPool()});
  } else {
    borrowed.splice(borrowed.end(), loaded_->idle_sessions, loaded_->idle_sessions.begin());
  }
  Session& session = borrowed.front();
  for (const auto& [id, array] : state.variables_) session.variables.emplace(id, array.contents_->tensor);
  Tensors tensors;
  for (const Array& input : inputs) tensors.push_back(input.contents_->tensor);
  std::vector<Array> outputs;
  for (Tensor& output : loaded_->executor.run(session, std::move(tensors))) {
    outputs.push_back(Array(Array::Contents{std::move(output)}));
  }
  for (auto& [id, tensor] : std::exchange(session.variables, {})) {
    state.variables_.insert_or_assign(id, Array(Array::Contents{std::move(tensor)}));
  }
  const std::scoped_lock held(loaded_->sessions_lock);
  loaded_->idle_sessions.splice(loaded_->idle_sessions.begin(), borrowed);
  return outputs;
}

}  // namespace onnx2ir::runtime
