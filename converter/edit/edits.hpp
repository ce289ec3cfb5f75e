#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/edit/layout.hpp"
#include "ir/graph.hpp"

namespace onnx2ir {

/// What the user says about one input.
struct InputSpec {
  /// Empty for the input at the same place in the model's list.
  std::string name;
  std::optional<Shape> shape;
  /// As `Input::bounds`.
  std::vector<std::string> bounds;
  std::optional<ElementType> element;
  /// The elements of the constant that takes the input's place, as they were typed.
  std::optional<std::vector<std::string>> value;
};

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
  /// -1 for a dynamic one.
  std::optional<std::int64_t> batch;

  std::vector<LayoutSpec> layouts;
  std::vector<LayoutSpec> source_layouts;
  std::vector<LayoutSpec> target_layouts;
  bool reverse_input_channels = false;
  std::vector<ChannelValues> mean_values;
  std::vector<ChannelValues> scale_values;
  std::optional<double> scale;

  /// Whether the model is to be cut, frozen or reshaped, which is done to its nodes.
  bool changes_nodes() const;
  /// Throws if some of the flags cannot go together.
  void check() const;
};

struct BatchChange {
  /// The axis that holds an input's batch, by the input's name.
  std::map<std::string, std::size_t> axes;
  std::int64_t old_size = 1;
  Dim new_size;
  /// By tensor, the axis that the model itself makes longer for a larger batch.
  std::map<std::string, std::size_t> growing_axes;
};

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
    /// The axes that have been given a size, though the model leaves them open.
    std::vector<std::size_t> open_axes;
  };

  std::map<std::string, Port> inputs;
  std::map<std::string, Port> outputs;
  bool reverse_channels = false;
  /// If the model has its batch size baked in, it is imported at that size, and this is then done to its graph.
  std::optional<BatchChange> batch_change;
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

/// For an IR that is neither cut nor reshaped.
PortEdits edits_for_ir(const Edits& edits, const Graph& graph);

/// An input for which the user gives no layout has the one that its IR records.
void assume_layouts(const Graph& graph, PortEdits& ports);

/// "input 'x' is f32[?,3]" and the flag that would make it static, for each input that is not. Else nothing.
std::optional<Problem> dynamic_inputs(const Graph& graph);

}  // namespace onnx2ir
