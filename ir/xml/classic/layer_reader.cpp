#include "ir/xml/classic/layer_reader.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace onnx2ir::xml::classic {
namespace {

constexpr std::array kFamilies{convolution_readings,   detection_readings, elementwise_readings, movement_readings,
                               normalization_readings, recurrent_readings, reduction_readings,   resampling_readings};

Shape without_ones(Shape shape) {
  std::erase(shape, Dim(1));
  return shape;
}

/// Old files disagree with today's rules on axes of size 1, such as a scalar's; any other difference is an error.
Value fitted_to_port(Builder& b, Value value, const NetPort& port) {
  const Shape& written = *port.type.shape;
  require(without_ones(value.shape()) == without_ones(written), "output port {} has shape {}, but the inputs give {}",
          port.id, written, value.shape());
  return b.cast(value.shape() == written ? value : b.reshape(value, written.to_ints()),
                working_type(port.type.element));
}

Values read_layer(Builder& b, const NetLayer& layer, Values inputs, std::int64_t ir_version) {
  // It keeps its precision until a layer reads it, so that a shape or an axis stays a constant.
  if (lower_case(layer.type) == "const") {
    require(layer.blobs.size() == 1 && layer.outputs.size() == 1, "needs one blob and one output");
    return {b.constant(layer.blobs.front().tensor(layer.output().type.shape->to_ints()))};
  }
  const Reading* reading = find_reading(layer.type);
  require(reading != nullptr, "this type of layer is not supported here");
  Values outputs = reading->read(b, LayerReader(b, layer, std::move(inputs), ir_version));
  require(!layer.outputs.empty() && layer.outputs.size() <= outputs.size(), "has {}, but gives {}",
          counted(layer.outputs.size(), "output port"), outputs.size());
  outputs.resize(layer.outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    outputs[index] = fitted_to_port(b, outputs[index], layer.outputs[index]);
  }
  return outputs;
}

Values connected_inputs(const NetLayer& layer, Values inputs, const std::vector<Values>& outputs) {
  inputs.resize(layer.inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const NetPort& port = layer.inputs[index];
    if (port.source) inputs[index] = outputs[port.source->layer].at(port.source->port);
    require(static_cast<bool>(inputs[index]), "port {} has no edge and is not in the port map", port.id);
    require(inputs[index].shape() == port.type.shape, "input port {} has shape {}, but is fed {}", port.id,
            *port.type.shape, inputs[index].shape());
  }
  return inputs;
}

}  // namespace

ElementType working_type(ElementType precision) {
  return is_integer(precision) && bit_width(precision) >= 32 ? ElementType::i32 : ElementType::f32;
}

Value LayerReader::raw(std::size_t index) const {
  layer_.input(index);  // Throws if it is missing.
  return inputs_[index];
}

Value LayerReader::data(std::size_t index) const {
  return builder_.cast(raw(index), working_type(layer_.output().type.element));
}

Ints LayerReader::constant_ints(std::size_t index) const {
  const Tensor* constant = raw(index).constant();
  require(constant != nullptr, "input {} must be a constant", index);
  return constant->to_ints();
}

Value LayerReader::blob(std::string_view name, Ints shape) const {
  return builder_.cast(builder_.constant(layer_.blob(name).tensor(std::move(shape))), ElementType::f32);
}

Value LayerReader::channel_blob(std::string_view name, std::int64_t count) const {
  if (count == 1 || layer_.blob(name).list().size() != 1) return blob(name, {count});
  return builder_.broadcast(blob(name, {1}), builder_.list({count}));
}

const Reading* find_reading(std::string_view type) {
  const std::string key = lower_case(type);
  for (const auto family : kFamilies) {
    const std::span<const Reading> rows = family();
    if (const auto row = std::ranges::find(rows, key, &Reading::type); row != rows.end()) return &*row;
  }
  return nullptr;
}

void read_layers(Builder& b, const std::vector<NetLayer>& layers, std::int64_t ir_version, std::vector<Values> inputs,
                 std::vector<Values>& outputs) {
  for (std::size_t place = 0; place < layers.size(); ++place) {
    const NetLayer& layer = layers[place];
    if (!outputs[place].empty()) continue;
    b.set_name(layer.name);
    try {
      outputs[place] = read_layer(b, layer, connected_inputs(layer, std::move(inputs[place]), outputs), ir_version);
    } catch (const Error& error) {
      throw error.within(layer.label());
    }
  }
}

}  // namespace onnx2ir::xml::classic
