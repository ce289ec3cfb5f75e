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
  return value.has_one_use() && value.producer().output_count() == 1 && value.made_by<Input>() == nullptr;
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
    diagnostics.warnings.push_back(
        {.cause = fmt::format("nothing reads a result of layer {}, which makes it an output in IR v7",
                              quote(layer.name()))});
  }
}

bool is_read_by(Value x, std::string_view type) {
  return std::ranges::any_of(x.uses(), [type](const Use& use) { return is_of_type(*use.layer, type); });
}

/// The engine merges layers without asking which port of their common source they read: Convolutions into one with
/// groups, equal ScaleShifts into one, a sigmoid and a product into Swish. It also loses the port when it drops a
/// Power.
bool has_confusable_ports(const Layer& layer) {
  if (layer.output_count() < 2) return false;
  const Values ports = layer.outputs();
  const auto feeds = [](std::string_view type) { return [type](Value port) { return is_read_by(port, type); }; };
  return std::ranges::all_of(ports, feeds("Convolution")) || std::ranges::all_of(ports, feeds("ScaleShift")) ||
         std::ranges::any_of(ports, feeds("Activation")) || std::ranges::any_of(ports, feeds("Power"));
}

/// Whether the layer is, or may become part of, an activation that falls somewhere.
bool may_fall(const Layer& layer) {
  const auto* classic = layer.as<ClassicLayer>();
  if (!is_of_type(layer, "ReLU") && !is_of_type(layer, "Activation")) return false;
  return std::ranges::any_of(classic->attributes, [&layer](const xml::Attribute& attribute) {
    return attribute.text.starts_with('-') || (attribute.text == "sigmoid" && !layer.input(0).has_one_use());
  });
}

/// The engine moves an activation from after a max pooling into the Convolution before it, even one such as Swish.
bool would_swap_with_activation(const Layer& layer) {
  if (!is_of_type(layer, "Pooling")) return false;
  Value source = layer.input(0);
  while (is_made_by(source, "ScaleShift") || is_made_by(source, "PReLU")) source = source.producer().input(0);
  return is_made_by(source, "Convolution") &&
         std::ranges::any_of(layer.output().uses(), [](const Use& use) { return may_fall(*use.layer); });
}

/// The CPU of 2019 lets only one layer read a GEMM.
bool is_shared_product(const Layer& layer) { return is_of_type(layer, "GEMM") && layer.output().uses().size() > 1; }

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
  b.erase_dead_layers();
  for (const Layer& layer : b.graph()) {
    if (!is_shared_product(layer) && !has_confusable_ports(layer) && !would_swap_with_activation(layer)) continue;
    for (const Value output : layer.outputs()) {
      if (!output.uses().empty()) interpose_copy(b, output);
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
    const Tensor* blob = repeated_blob(layer);
    for (const Value output : layer.outputs()) {
      if (output.element() == ElementType::f32)
        output.refine({{blob != nullptr ? blob->element() : ElementType::f16, output.shape()}});
    }
  });
}

}  // namespace onnx2ir::classic
