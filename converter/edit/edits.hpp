#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/edit/layout.hpp"
#include "converter/input_spec.hpp"

namespace onnx2ir {

/// One number for each channel of an input, or one for all.
struct ChannelValues {
  /// Empty for the input at the same place in the model's list.
  std::string name;
  std::vector<double> values;
};

/// The changes that the user asks for, one field to a flag. They are made in this order.
struct Edits {
  std::vector<InputSpec> inputs;
  std::vector<InputSpec> input_shapes;
  std::vector<InputSpec> frozen_inputs;
  std::vector<std::string> outputs;
  std::optional<std::int64_t> batch;

  std::vector<LayoutSpec> layouts;
  std::vector<LayoutSpec> source_layouts;
  std::vector<LayoutSpec> target_layouts;
  bool reverse_input_channels = false;
  std::vector<ChannelValues> mean_values;
  std::vector<ChannelValues> scale_values;
  std::optional<double> scale;

  /// Whether the model is to be cut, frozen or reshaped, which is done to ONNX nodes.
  bool changes_nodes() const;
  /// Throws if some of the flags cannot go together.
  void check() const;
};

// Each of these reads the value of a flag, and throws if it is malformed.

std::vector<InputSpec> parse_frozen_inputs(std::string_view text);
std::vector<std::string> parse_names(std::string_view text);
std::int64_t parse_count(std::string_view text);
/// "data[1, 2, 3],image[255]", or the same without names.
std::vector<ChannelValues> parse_mean_values(std::string_view text);
std::vector<ChannelValues> parse_scale_values(std::string_view text);
double parse_scale(std::string_view text);

/// Edits with all the flags about one tensor brought together, under the name that it has in the IR.
struct PortEdits {
  struct Port {
    std::vector<std::string> bounds;
    std::optional<ElementType> element;
    std::optional<Layout> source_layout;
    std::optional<Layout> target_layout;
    std::vector<double> mean;
    std::vector<double> scale;
    /// An inner tensor that was made an input, to which only the flags that name it apply.
    bool is_cut = false;
  };

  std::map<std::string, Port> inputs;
  std::map<std::string, Port> outputs;
  bool reverse_channels = false;
  std::optional<double> scale;
};

/// What `gather_port_edits` needs to know of a model.
struct PortNames {
  /// First those that `--input` lists.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// From what the user called a tensor, such as "conv1:0", to its name.
  std::map<std::string, std::string> aliases;
};

/// Sorts the layouts and the preprocessing by tensor. Throws on an unknown name.
PortEdits gather_port_edits(const Edits& edits, const PortNames& names);

}  // namespace onnx2ir
