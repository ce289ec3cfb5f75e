#include "converter/stateful/pairs.hpp"
#include <algorithm>
#include "ir/layers/slicing.hpp"
#include "ir/layers/state.hpp"
#include "support/suggestions.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

Layer* named_port(const std::vector<Layer*>& ports, const std::string& name, std::string_view side) {
  if (Layer* port = find_port(ports, name)) return port;
  std::vector<std::string_view> names;
  names.reserve(ports.size());
  for (const Layer* port : ports) names.emplace_back(port->name());
  throw Error(fmt::format("--stateful: the model has no {} {}", side, quote(name)), closest_matches(name, names));
}

/// The Concat that appends to the input, and whose result is this output; else null.
const Concat* appending_layer(const Layer& input, const Layer& output) {
  const Layer& producer = output.input(0).producer();
  return producer.is<Concat>() && producer.input(0) == input.output() ? producer.as<Concat>() : nullptr;
}

/// By the names that exporters use, or else by what the graph does.
Layer* cache_output(const Layer& input, const Graph& graph) {
  for (const auto& [past, present] :
       {std::pair<std::string_view, const char*>{"past_key_values", "present"}, {"past", "present"}}) {
    std::string name = input.name();
    const std::size_t at = name.find(past);
    if (at == std::string::npos) continue;
    if (Layer* output = find_port(graph.outputs(), name.replace(at, past.size(), present))) return output;
  }
  const auto appends = [&input](const Layer* output) {
    const Concat* concat = appending_layer(input, *output);
    return concat != nullptr && input.output().rank() >= 3 && concat->axis > 0 &&
           !input.output().shape()[concat->axis].is_static();
  };
  const auto found = std::ranges::find_if(graph.outputs(), appends);
  return found == graph.outputs().end() ? nullptr : *found;
}

/// An axis that grows starts empty. Of the other open ones, the first is taken for the batch.
StatePair paired(Layer* input, Layer* output, bool is_cache) {
  const TensorType& type = input->output().type();
  const TensorType& next = output->input(0).type();
  require(type.shape && next.shape && type.element == next.element && type.shape->may_equal(*next.shape),
          "--stateful: output {} is {}, and cannot feed input {}, which is {}", quote(output->name()), next,
          quote(input->name()), type);
  const Concat* appending = appending_layer(*input, *output);
  StatePair pair{input, output};
  for (std::size_t axis = 0; axis < type.shape->size(); ++axis) {
    const Dim size = (*type.shape)[axis].is_static() ? (*type.shape)[axis] : (*next.shape)[axis];
    if (size.is_static()) {
      pair.initial_sizes.push_back(size.value());
    } else if (appending != nullptr ? appending->axis == axis : is_cache && axis > 0) {
      pair.initial_sizes.push_back(0);
    } else if (std::ranges::count(pair.initial_sizes, StatePair::kBatch) == 0) {
      pair.initial_sizes.push_back(StatePair::kBatch);
    } else {
      throw Error(
          fmt::format("--stateful: the size that input {}, {}, starts with is not known", quote(input->name()), type),
          "give it with --input");
    }
  }
  return pair;
}

}  // namespace

Layer* find_port(const std::vector<Layer*>& ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Layer::name);
  return found == ports.end() ? nullptr : *found;
}

std::vector<StatePair> find_state_pairs(const StateRequest& request, const Graph& graph) {
  std::vector<StatePair> pairs;
  for (const auto& [input, output] : request.pairs) {
    Layer* const port = named_port(graph.inputs(), input, "input");
    require(std::ranges::count(pairs, port, &StatePair::input) == 0, "--stateful names input {} twice", quote(input));
    pairs.push_back(paired(port, named_port(graph.outputs(), output, "output"), false));
  }
  if (!pairs.empty()) return pairs;
  for (Layer* input : graph.inputs()) {
    if (Layer* output = cache_output(*input, graph)) pairs.push_back(paired(input, output, true));
  }
  if (!pairs.empty()) return pairs;
  if (has_state(graph)) throw Error("--stateful: the model has state already", "leave the flag out");
  throw Error("--stateful: no cache was found, since no input is continued by an output",
              "export the model with its past, or name the pairs, as in --stateful \"h_in=h_out\"");
}

Value batch_source(const Graph& graph, const std::vector<StatePair>& pairs) {
  if (const Layer* tokens = find_port(graph.inputs(), "input_ids")) return tokens->output();
  for (Layer* input : graph.inputs()) {
    const std::optional<Shape>& shape = input->output().type().shape;
    if (shape && !shape->empty() && std::ranges::count(pairs, input, &StatePair::input) == 0) return input->output();
  }
  throw Error("--stateful: no other input tells the size of the batch", "give the shapes of the states with --input");
}

}  // namespace onnx2ir
