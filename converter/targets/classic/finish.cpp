#include "converter/targets/classic/finish.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/layers/basic.hpp"
#include "support/text.hpp"

namespace onnx2ir::classic {
namespace {

/// Whether the output's layer can bear its name.
bool has_own_layer(const Layer& output) {
  const Value value = output.input(0);
  const bool is_other_input = value.made_by<Input>() != nullptr && value.producer().name() != output.name();
  return value.has_one_use() && value.producer().output_count() == 1 && !is_other_input;
}

/// A layer with several outputs also claims the names of its ports, "name.0" and so on.
std::string take_name(UniqueNames& names, const Layer& layer) {
  const std::string wanted = layer.name().empty() ? std::string(layer.op().name()) : layer.name();
  while (true) {
    std::string name = names.take(wanted);
    bool is_free = true;
    for (std::size_t port = 0; layer.output_count() > 1 && port < layer.output_count(); ++port) {
      const std::string port_name = fmt::format("{}.{}", name, port);
      is_free = names.take(port_name) == port_name && is_free;
    }
    if (is_free) return name;
  }
}

void name_inner_layers(Graph& graph, const std::unordered_set<const Layer*>& named, UniqueNames& names) {
  for (Layer& layer : graph) {
    const bool is_port = layer.as<Input>() != nullptr || layer.as<Output>() != nullptr;
    if (!is_port && !named.contains(&layer)) layer.set_name(take_name(names, layer));
    for (Graph* body : layer.op().bodies()) name_inner_layers(*body, named, names);
  }
}

void warn_of_open_ports(const Graph& graph, Diagnostics& diagnostics) {
  for (const Layer& layer : graph) {
    if (std::ranges::none_of(layer.outputs(), [](Value output) { return output.uses().empty(); })) continue;
    const std::string_view kind = layer.as<Input>() != nullptr ? "input" : "a result of layer";
    diagnostics.warnings.push_back(
        {{}, {}, fmt::format("nothing reads {} {}, which makes it an output in IR v7", kind, quote(layer.name()))});
  }
}

}  // namespace

Value interpose_copy(ClassicBuilder& b, Value x) {
  // Inputs stay together at the start.
  const Layer& producer = x.made_by<Input>() != nullptr ? *b.graph().inputs().back() : x.producer();
  b.constants().insert_before(std::next(Graph::position_of(producer)));
  b.set_name(x.producer().name());
  const Value copy = b.copy(x);
  b.constants().insert_before(b.graph().end());
  Graph::replace_uses(x, copy);
  Graph::set_input(copy.producer(), 0, x);
  return copy;
}

void finish_layers(ClassicBuilder& b) {
  b.graph().erase_dead_layers();
  // The CPU of 2019 lets only one layer read a GEMM.
  for (const Layer& layer : b.graph()) {
    if (layer.output_count() == 1 && is_made_by(layer.output(), "GEMM") && layer.output().uses().size() > 1) {
      interpose_copy(b, layer.output());
    }
  }
}

void name_layers(ClassicBuilder& b, Diagnostics& diagnostics) {
  Graph& graph = b.graph();
  UniqueNames names;
  for (const Layer* input : graph.inputs()) names.take(input->name());
  std::unordered_set<const Layer*> named;
  for (Layer* output : graph.outputs()) {
    if (!has_own_layer(*output)) {
      b.constants().insert_before(Graph::position_of(*output));
      Graph::set_input(*output, 0, b.copy(output->input(0)));
    }
    Layer& producer = output->input(0).producer();
    if (producer.as<Input>() != nullptr) continue;
    producer.set_name(names.take(output->name()));
    named.insert(&producer);
    if (producer.name() == output->name()) continue;
    diagnostics.warnings.push_back({{},
                                    {},
                                    fmt::format("output {} is called {} in IR v7, where no two layers share a name",
                                                quote(output->name()), quote(producer.name()))});
    output->set_name(producer.name());
  }
  name_inner_layers(graph, named, names);
  warn_of_open_ports(graph, diagnostics);
}

void declare_half_precision(const Graph& graph) {
  for_each_layer(graph, [](const Layer& layer) {
    for (const Value output : layer.outputs()) {
      const bool is_const = is_made_by(output, "Const");
      if (output.element() != ElementType::f32) continue;
      output.refine(
          {{is_const ? layer.as<ClassicLayer>()->blobs.front().tensor.element() : ElementType::f16, output.shape()}});
    }
  });
}

}  // namespace onnx2ir::classic
