#include <algorithm>
#include <unordered_map>

#include "ir/layers/basic.hpp"
#include "ir/layers/control.hpp"
#include "ir/xml/classic/classic_layer.hpp"
#include "ir/xml/write.hpp"

namespace onnx2ir::xml {
namespace {

std::string_view classic_precision(ElementType type) {
  if (type == ElementType::i32) return "I32";
  return type == ElementType::f16 ? "FP16" : "FP32";
}

bool has_half_precision(const Graph& graph) {
  return std::ranges::any_of(graph, [](const Layer& layer) {
    return layer.output_count() > 0 && layer.output().element() == ElementType::f16;
  });
}

/// Numbers one graph's layers. A layer's ports are numbered through, inputs first.
class Numbering {
 public:
  /// A body has no Input layers. The main graph's outputs come last and in order, as nothing else can tell the order.
  Numbering(const Graph& graph, bool is_main) {
    if (is_main) std::ranges::for_each(graph.inputs(), [this](const Layer* input) { add(*input); });
    for (const Layer& layer : graph) {
      const bool is_port = layer.as<Input>() != nullptr || layer.as<Output>() != nullptr;
      if (!is_port && !(is_main && gives_output(layer))) add(layer);
    }
    if (is_main)
      std::ranges::for_each(graph.outputs(), [this](const Layer* output) { add(output->input(0).producer()); });
  }

  const std::vector<const Layer*>& layers() const { return layers_; }
  bool holds(const Layer& layer) const { return ids_.contains(&layer); }
  std::size_t id(const Layer& layer) const { return ids_.at(&layer); }
  static std::size_t port(Value value) { return value.producer().inputs().size() + value.index(); }

 private:
  static bool gives_output(const Layer& layer) {
    return layer.output_count() == 1 && layer.output().has_one_use() &&
           layer.output().uses().front().layer->as<Output>() != nullptr;
  }

  void add(const Layer& layer) {
    if (ids_.emplace(&layer, layers_.size()).second) layers_.push_back(&layer);
  }

  std::vector<const Layer*> layers_;
  std::unordered_map<const Layer*, std::size_t> ids_;
};

class Writer {
 public:
  Writer(XmlWriter& xml, BinLayout& bin, ElementType net_precision)
      : xml_(xml), bin_(bin), net_precision_(net_precision) {}

  void write_graph(const Numbering& numbers) {
    xml_.open("layers");
    for (const Layer* layer : numbers.layers()) write_layer(*layer, numbers.id(*layer));
    xml_.close();
    xml_.open("edges");
    for (const Layer* layer : numbers.layers()) {
      for (std::size_t port = 0; port < layer->inputs().size(); ++port) {
        const Value source = layer->input(port);
        if (numbers.holds(source.producer())) write_edge(numbers, source, *layer, port);
      }
    }
    xml_.close();
  }

 private:
  void write_layer(const Layer& layer, std::size_t id) {
    const auto* classic = layer.as<ClassicLayer>();
    const auto* iterator = layer.as<TensorIterator>();
    require(classic != nullptr || iterator != nullptr || layer.as<Input>() != nullptr,
            "a {} layer has not been lowered to IR v7", layer.op().name());
    xml_.open("layer").attribute("id", id).attribute("name", layer.name());
    xml_.attribute("type", classic != nullptr ? classic->type : layer.op().name());
    // A body takes its iterator's precision for the net's.
    xml_.attribute("precision", classic_precision(iterator != nullptr ? net_precision_ : layer.output().element()));
    if (classic != nullptr && !classic->attributes.empty()) xml_.open("data").attributes(classic->attributes).close();
    write_ports(layer);
    if (classic != nullptr) write_blobs(*classic);
    if (iterator != nullptr) write_iterator(*iterator);
    xml_.close();
  }

  void write_ports(const Layer& layer) {
    std::size_t id = 0;
    if (!layer.inputs().empty()) {
      xml_.open("input");
      for (const Value input : layer.inputs()) write_port(id++, input, input.element() != layer.output().element());
      xml_.close();
    }
    xml_.open("output");
    for (const Value output : layer.outputs()) write_port(id++, output, true);
    xml_.close();
  }

  void write_port(std::size_t id, Value value, bool with_precision) {
    xml_.open("port").attribute("id", id);
    if (with_precision) xml_.attribute("precision", classic_precision(value.element()));
    xml_.dims(value.shape());
    xml_.close();
  }

  void write_blobs(const ClassicLayer& layer) {
    if (layer.blobs.empty()) return;
    xml_.open("blobs");
    for (const auto& [name, tensor] : layer.blobs) {
      xml_.open(name).attribute("offset", bin_.place(tensor)).attribute("size", tensor.byte_size());
      xml_.attribute("precision", classic_precision(tensor.element())).close();
    }
    xml_.close();
  }

  void write_edge(const Numbering& numbers, Value from, const Layer& to, std::size_t port) {
    xml_.open("edge")
        .attribute("from-layer", numbers.id(from.producer()))
        .attribute("from-port", Numbering::port(from));
    xml_.attribute("to-layer", numbers.id(to)).attribute("to-port", port).close();
  }

  void write_mapping(std::string_view tag, std::size_t external, std::size_t layer, std::size_t port,
                     const std::optional<TensorIterator::Slicing>& slicing) {
    xml_.open(tag).attribute("external_port_id", external);
    xml_.attribute("internal_layer_id", layer).attribute("internal_port_id", port);
    if (slicing) xml_.attribute("axis", slicing->axis);
    if (slicing && slicing->reverse) xml_.attribute("stride", "-1").attribute("start", "-1").attribute("end", "0");
    xml_.close();
  }

  /// Each input of the body has one consumer, whose port stands for it.
  void write_iterator(const TensorIterator& iterator) {
    const Graph& body = *iterator.body;
    const Numbering numbers(body, false);
    const auto consumer = [&body](std::size_t input) { return body.inputs()[input]->output().uses().front(); };
    const auto result = [&body](std::size_t output) { return body.outputs()[output]->input(0); };
    const std::size_t input_count = iterator.inputs.size();
    xml_.open("port_map");
    for (std::size_t index = 0; index < input_count; ++index) {
      const Use use = consumer(index);
      write_mapping("input", index, numbers.id(*use.layer), use.input, iterator.inputs[index].slicing);
    }
    for (std::size_t index = 0; index < iterator.outputs.size(); ++index) {
      const Value value = result(iterator.outputs[index].body_output);
      write_mapping("output", input_count + index, numbers.id(value.producer()), Numbering::port(value),
                    iterator.outputs[index].slicing);
    }
    xml_.close();
    xml_.open("back_edges");
    for (std::size_t index = 0; index < input_count; ++index) {
      const Use use = consumer(index);
      if (const auto source = iterator.inputs[index].back_edge)
        write_edge(numbers, result(*source), *use.layer, use.input);
    }
    xml_.close();
    xml_.open("body");
    write_graph(numbers);
    xml_.close();
  }

  XmlWriter& xml_;
  BinLayout& bin_;
  ElementType net_precision_;
};

}  // namespace

void write_classic(const Graph& graph, XmlWriter& xml, BinLayout& bin) {
  const ElementType net_precision = has_half_precision(graph) ? ElementType::f16 : ElementType::f32;
  xml.open("net")
      .attribute("name", graph.name)
      .attribute("version", ClassicLayer::kIrVersion)
      .attribute("precision", classic_precision(net_precision));
  Writer(xml, bin, net_precision).write_graph(Numbering(graph, true));
  write_model_info(graph, xml);
  xml.close();
}

}  // namespace onnx2ir::xml
