#include "ir/xml/opset/bodies.hpp"

#include "ir/layers/control.hpp"
#include "ir/layers/extension.hpp"
#include "ir/xml/opset/families.hpp"

namespace onnx2ir::xml {
namespace {

using Slicing = std::optional<TensorIterator::Slicing>;

void write_link(XmlWriter& xml, std::string_view side, std::size_t port, std::size_t layer,
                const Slicing& slicing = {}) {
  xml.open(side).attribute("external_port_id", port).attribute("internal_layer_id", layer);
  if (slicing) {
    const bool reverse = slicing->reverse;
    xml.attributes({{"axis", slicing->axis},
                    {"start", reverse ? -1 : 0},
                    {"end", reverse ? 0 : -1},
                    {"stride", reverse ? -1 : 1},
                    {"part_size", 1}});
  }
  xml.close();
}

void write_special_link(XmlWriter& xml, std::string_view side, std::size_t layer, std::string_view purpose) {
  xml.open(side).attribute("external_port_id", "-1").attribute("internal_layer_id", layer);
  xml.attribute("purpose", purpose).close();
}

void write_back_edge(XmlWriter& xml, std::size_t from, std::size_t to) {
  xml.open("edge").attribute("from-layer", from).attribute("to-layer", to).close();
}

void write_branch(XmlWriter& xml, std::string_view map_tag, const BodyIds& ids) {
  xml.open(map_tag);
  for (std::size_t index = 0; index < ids.inputs.size(); ++index)
    write_link(xml, "input", index + 1, ids.inputs[index]);
  for (std::size_t index = 0; index < ids.outputs.size(); ++index) write_link(xml, "output", index, ids.outputs[index]);
  xml.close();
}

/// Lowering has given each scan output of the body a first axis of 1, along which the steps are joined.
void write_loop(XmlWriter& xml, const Loop& loop, std::size_t input_count, const BodyIds& ids) {
  xml.open("port_map");
  for (std::size_t index = 1; index < ids.inputs.size(); ++index)
    write_link(xml, "input", index + 1, ids.inputs[index]);
  for (std::size_t index = 1; index < ids.outputs.size(); ++index) {
    const Slicing joined = index > loop.state_count ? Slicing(std::in_place) : std::nullopt;
    write_link(xml, "output", input_count + index - 1, ids.outputs[index], joined);
  }
  write_special_link(xml, "input", ids.inputs.front(), "current_iteration");
  write_special_link(xml, "output", ids.outputs.front(), "execution_condition");
  xml.close();
  xml.open("back_edges");
  for (std::size_t state = 1; state <= loop.state_count; ++state)
    write_back_edge(xml, ids.outputs[state], ids.inputs[state]);
  xml.close();
}

void write_iterator(XmlWriter& xml, const TensorIterator& iterator, const BodyIds& ids) {
  const std::size_t input_count = iterator.inputs.size();
  xml.open("port_map");
  for (std::size_t index = 0; index < input_count; ++index) {
    write_link(xml, "input", index, ids.inputs[index], iterator.inputs[index].slicing);
  }
  for (std::size_t index = 0; index < iterator.outputs.size(); ++index) {
    const TensorIterator::OutputPort& port = iterator.outputs[index];
    write_link(xml, "output", input_count + index, ids.outputs[port.body_output], port.slicing);
  }
  xml.close();
  xml.open("back_edges");
  for (std::size_t index = 0; index < input_count; ++index) {
    if (const auto& from = iterator.inputs[index].back_edge)
      write_back_edge(xml, ids.outputs[*from], ids.inputs[index]);
  }
  xml.close();
}

template <LayerType L, int Opset>
Form control_form(const L& /*layer*/, const Values& /*inputs*/) {
  return {std::string(L::kName), Opset};
}

Form extension_form(const Extension& layer, const Values& /*inputs*/) {
  Form form{layer.type, Form::kExtension};
  for (const auto& [name, text] : layer.attributes) form.attributes.emplace_back(name, text);
  return form;
}

}  // namespace

void write_opset_bodies(const Op& op, std::size_t input_count, XmlWriter& xml, const WriteBody& write_body) {
  if (const auto* choice = op.as<If>()) {
    write_branch(xml, "then_port_map", write_body("then_body", *choice->then_body));
    write_branch(xml, "else_port_map", write_body("else_body", *choice->else_body));
  } else if (const auto* loop = op.as<Loop>()) {
    write_loop(xml, *loop, input_count, write_body("body", *loop->body));
  } else if (const auto* iterator = op.as<TensorIterator>()) {
    write_iterator(xml, *iterator, write_body("body", *iterator->body));
  }
}

/// Those with bodies are read along with the document. An extension cannot be read.
Family control_family() {
  return {{form_row<If, control_form<If, 8>>(), form_row<Loop, control_form<Loop, 5>>(),
           form_row<TensorIterator, control_form<TensorIterator, 1>>(), form_row<Extension, extension_form>()},
          {}};
}

}  // namespace onnx2ir::xml
