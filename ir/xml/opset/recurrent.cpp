#include "ir/layers/recurrent.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/reshaping.hpp"
#include "ir/xml/opset/families.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

using Kind = RecurrentCell::Kind;
using Function = Activation::Function;

// Each in the order of its enumeration.
constexpr auto kKinds = std::to_array<std::string_view>({"RNN", "GRU", "LSTM"});
constexpr auto kDirections = std::to_array<std::string_view>({"forward", "reverse", "bidirectional"});

using GateFunction = std::pair<Function, std::string_view>;
constexpr auto kGateFunctions =
    std::to_array<GateFunction>({{Function::sigmoid, "sigmoid"}, {Function::tanh, "tanh"}, {Function::relu, "relu"}});

Form recurrent_form(const RecurrentCell& cell, std::string_view suffix, int opset) {
  std::vector<std::string_view> activations;
  activations.reserve(cell.activations.size());
  for (const Function function : cell.activations) {
    activations.push_back(std::ranges::find(kGateFunctions, function, &GateFunction::first)->second);
  }
  Form form{fmt::format("{}{}", kKinds.at(static_cast<std::size_t>(cell.kind)), suffix),
            opset,
            {{"hidden_size", cell.hidden_size},
             {"activations", activations},
             {"activations_alpha", ""},
             {"activations_beta", ""},
             {"clip", cell.clip}}};
  if (cell.kind == Kind::gru) form.attributes.emplace_back("linear_before_reset", cell.linear_before_reset);
  return form;
}

std::vector<Function> read_activations(const NetLayer& source) {
  std::vector<Function> functions;
  for (const std::string& name : source.words("activations")) {
    const auto* found = std::ranges::find(kGateFunctions, name, &GateFunction::second);
    if (found == kGateFunctions.end()) fail("activation {} is not supported", quote(name));
    functions.push_back(found->first);
  }
  return functions;
}

RecurrentCell read_cell_attributes(const NetLayer& source) {
  const auto* name =
      std::ranges::find_if(kKinds, [&source](std::string_view kind) { return source.type.starts_with(kind); });
  const auto kind = static_cast<Kind>(name - kKinds.begin());
  const std::vector<Function> activations = read_activations(source);
  return {kind, source.integer("hidden_size"),
          activations.empty() ? RecurrentCell::default_activations(kind) : activations, source.single("clip", 0),
          kind == Kind::gru && source.flag("linear_before_reset", false)};
}

Form cell_form(const RecurrentCell& cell, const Values& /*inputs*/) {
  constexpr std::array kOpsets{1, 3, 4};
  return recurrent_form(cell, "Cell", kOpsets.at(static_cast<std::size_t>(cell.kind)));
}

Values read_cell(Builder& b, const NetLayer& source, const Values& inputs) {
  return b.emit_all(read_cell_attributes(source), inputs);
}

/// Lowering has put each sample's length among the inputs, after the states.
Form sequence_form(const RecurrentSequence& layer, const Values& /*inputs*/) {
  Form form = recurrent_form(layer.cell, "Sequence", 5);
  form.attributes.emplace_back("direction", kDirections.at(static_cast<std::size_t>(layer.direction)));
  return form;
}

bool all_equal(Value lengths, const Dim& steps) {
  if (lengths.made_by<Broadcast>() != nullptr) lengths = lengths.producer().input(0);
  const std::optional<Shape> known =
      lengths.constant() != nullptr ? Shape(lengths.constant()->to_ints()) : lengths.facts().symbolic;
  return known && std::ranges::all_of(*known, [&steps](const Dim& length) { return length.may_equal(steps); });
}

Values read_sequence(Builder& b, const NetLayer& source, const Values& inputs) {
  const RecurrentSequence layer{read_cell_attributes(source), static_cast<RecurrentSequence::Direction>(
                                                                  choice_index(source, "direction", kDirections))};
  const std::size_t place = layer.cell.state_count() + 1;
  require(all_equal(operand(inputs, place), operand(inputs, 0).dim(1)),
          "sequences of unequal length are not supported");
  Values operands = inputs;
  operands.erase(operands.begin() + static_cast<std::ptrdiff_t>(place));
  return b.emit_all(layer, operands);
}

}  // namespace

Family recurrent_family() {
  return {{form_row<RecurrentCell, cell_form>(), form_row<RecurrentSequence, sequence_form>()},
          {{"RNNCell", read_cell},
           {"GRUCell", read_cell},
           {"LSTMCell", read_cell},
           {"RNNSequence", read_sequence},
           {"GRUSequence", read_sequence},
           {"LSTMSequence", read_sequence}}};
}

}  // namespace onnx2ir::xml
