#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/builder.hpp"
#include "ir/xml/net.hpp"

namespace onnx2ir::xml::classic {

/// A classic layer as its reading function sees it. The old engine computed in FP32 or I32, converting whatever a
/// layer was given; so do the accessors here.
class LayerReader {
 public:
  LayerReader(Builder& builder, const NetLayer& layer, Values inputs, std::int64_t ir_version)
      : builder_(builder), layer_(layer), inputs_(std::move(inputs)), ir_version_(ir_version) {}

  /// The attributes, ports and blobs.
  const NetLayer* operator->() const { return &layer_; }
  const NetLayer& operator*() const { return layer_; }
  std::int64_t ir_version() const { return ir_version_; }

  std::size_t input_count() const { return inputs_.size(); }
  /// As its producer gives it.
  Value raw(std::size_t index) const;
  Value floats(std::size_t index = 0) const { return builder_.cast(raw(index), ElementType::f32); }
  /// In the precision of the first output.
  Value data(std::size_t index = 0) const;
  /// The elements of a constant input.
  Ints constant_ints(std::size_t index) const;

  /// What the output port says.
  Ints output_shape(std::size_t index = 0) const { return layer_.output(index).type.shape->to_ints(); }
  std::size_t axis(std::int64_t otherwise) const {
    return normalize_axis(layer_.integer("axis", otherwise), raw(0).rank());
  }

  /// A blob as f32; throws unless it has the size that `shape` needs.
  Value blob(std::string_view name, Ints shape) const;
  /// The same for `count` values, where a single one stands for them all.
  Value channel_blob(std::string_view name, std::int64_t count) const;

 private:
  Builder& builder_;
  const NetLayer& layer_;
  Values inputs_;
  std::int64_t ir_version_;
};

/// FP32 or I32: what the old engine computed in for a port of this precision.
ElementType working_type(ElementType precision);

/// One type of layer, and the ordinary layers that compute it.
struct Reading {
  /// In lower case.
  std::string_view type;
  Values (*read)(Builder& b, const LayerReader& layer);
};

/// Null if the type, in any case, is unknown.
const Reading* find_reading(std::string_view type);

// Each family has a file, which ends with its rows.
std::span<const Reading> convolution_readings();
std::span<const Reading> detection_readings();
std::span<const Reading> elementwise_readings();
std::span<const Reading> movement_readings();
std::span<const Reading> normalization_readings();
std::span<const Reading> recurrent_readings();
std::span<const Reading> reduction_readings();
std::span<const Reading> resampling_readings();

/// Adds the layers. `outputs` receives the values of each. `inputs` has an entry for each too, which holds the values
/// of its ports without an edge; a layer whose outputs are there already is left out.
void read_layers(Builder& b, const std::vector<NetLayer>& layers, std::int64_t ir_version, std::vector<Values> inputs,
                 std::vector<Values>& outputs);

}  // namespace onnx2ir::xml::classic
