#include "ir/xml/opset/forms.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/slicing.hpp"
#include "ir/xml/opset/families.hpp"
#include "support/text.hpp"

namespace onnx2ir::xml {
namespace {

struct NamedFamily {
  std::string_view name;
  Family (*make)();
};

// clang-format off
constexpr auto kFamilies = std::to_array<NamedFamily>({
    {"attention", attention_family},
    {"control", control_family},
    {"convolution", convolution_family},
    {"detection", detection_family},
    {"elementwise", elementwise_family},
    {"indexing", indexing_family},
    {"movement", movement_family},
    {"recurrent", recurrent_family},
    {"reduction", reduction_family},
    {"sampling", sampling_family},
    {"special", special_family},
    {"state", state_family},
});
// clang-format on

Family merge_families() {
  Family all;
  for (const NamedFamily& each : kFamilies) {
    const Family family = each.make();
    all.forms.insert(all.forms.end(), family.forms.begin(), family.forms.end());
    all.readers.insert(all.readers.end(), family.readers.begin(), family.readers.end());
  }
  return all;
}

const Family& all_families() {
  static const Family all = merge_families();
  return all;
}

/// In a cropped runtime library, a family may have given way to an empty stub.
bool is_cropped() {
  return std::ranges::any_of(kFamilies, [](const NamedFamily& each) { return each.make().forms.empty(); });
}

const FormRow* find_form(std::string_view layer, int opset = 0) {
  const std::vector<FormRow>& rows = all_families().forms;
  const auto row =
      std::ranges::find_if(rows, [=](const FormRow& one) { return one.layer == layer && one.opset == opset; });
  return row == rows.end() ? nullptr : &*row;
}

}  // namespace

const Op& original(const Op& op) {
  const auto* rearranged = op.as<Rearranged>();
  return rearranged != nullptr ? rearranged->op : op;  // NOLINT(*-const-ref-from-parameter): it belongs to a layer
}

bool has_opset_form(std::string_view layer) { return find_form(layer) != nullptr; }

Form opset_form(const Op& op, const Values& inputs) {
  const FormRow* row = find_form(original(op).name(), op.is<Rearranged>() ? op.as<Rearranged>()->opset : 0);
  if (row == nullptr) fail("IR v11 has no operation for a {} layer", original(op).name());
  return row->form(original(op), inputs);
}

Values read_opset_operation(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto row = std::ranges::find(all_families().readers, source.type, &ReadRow::operation);
  if (row == all_families().readers.end() || source.version == "extension") {
    fail("the layer type is unknown{}", is_cropped() ? ", or was cropped from this library" : "");
  }
  return row->read(b, source, inputs);
}

std::string_view family_reading(std::string_view operation) {
  for (const NamedFamily& each : kFamilies) {
    if (std::ranges::count(each.make().readers, operation, &ReadRow::operation) > 0) return each.name;
  }
  return {};
}

bool is_never_negative(Value list, int depth) {
  using enum Eltwise::Operation;
  if (const Tensor* known = list.constant()) return known->extremes().first >= 0;
  const std::optional<Shape>& symbolic = list.facts().symbolic;
  if (symbolic && std::ranges::all_of(*symbolic, &Dim::is_size)) return true;
  const Layer& producer = list.producer();
  const Op& op = original(producer.op());
  if (op.traits().gives_positions && list.element() == ElementType::i64 && list.index() + 1 == producer.output_count())
    return true;
  if (depth == 0 || !is_integer(list.element())) return false;
  const auto holds = [depth](Value input) { return is_never_negative(input, depth - 1); };
  const Values& inputs = producer.inputs();
  if (op.traits().only_moves_data || (op.is<Cast>() && bit_width(list.element()) >= 32)) return holds(inputs[0]);
  if (op.is<Range>()) return holds(inputs[0]) && holds(inputs[2]);
  if (op.is<Select>()) return holds(inputs[1]) && holds(inputs[2]);
  const auto* eltwise = op.as<Eltwise>();
  if (eltwise != nullptr && eltwise->is(max)) return std::ranges::any_of(inputs, holds);
  const bool keeps_sign = op.is<Concat>() || (eltwise != nullptr && eltwise->is(sum, mul, div, min, mod, floor_mod));
  return keeps_sign && std::ranges::all_of(inputs, holds);
}

Value operand(const Values& inputs, std::size_t index) {
  require(index < inputs.size(), "input {} is missing", index);
  return inputs[index];
}

const Tensor& constant_operand(const Values& inputs, std::size_t index) {
  const Tensor* tensor = operand(inputs, index).constant();
  if (tensor == nullptr) fail("input {} must be a constant", index);
  return *tensor;
}

std::size_t choice_index(const NetLayer& source, std::string_view name, std::span<const std::string_view> spellings) {
  if (!source.has(name)) return 0;
  const auto found = std::ranges::find(spellings, lower_case(source.text(name)));
  if (found == spellings.end())
    fail("attribute {} has the unsupported value {}", quote(name), quote(source.text(name)));
  return static_cast<std::size_t>(found - spellings.begin());
}

}  // namespace onnx2ir::xml
