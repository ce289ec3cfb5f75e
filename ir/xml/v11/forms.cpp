#include "ir/xml/v11/forms.hpp"

#include <algorithm>
#include <array>

#include "ir/text.hpp"
#include "ir/xml/v11/families.hpp"

namespace onnx2ir::xml {
namespace {

// clang-format off
constexpr std::array kFamilies{
    control_family,
    convolution_family,
    detection_family,
    elementwise_family,
    indexing_family,
    movement_family,
    recurrent_family,
    reduction_family,
    sampling_family,
    special_family,
};
// clang-format on

Family merge_families() {
  Family all;
  for (const auto make : kFamilies) {
    const Family family = make();
    all.forms.insert(all.forms.end(), family.forms.begin(), family.forms.end());
    all.readers.insert(all.readers.end(), family.readers.begin(), family.readers.end());
  }
  return all;
}

const Family& all_families() {
  static const Family all = merge_families();
  return all;
}

const FormRow* find_form(std::string_view layer) {
  const auto row = std::ranges::find(all_families().forms, layer, &FormRow::layer);
  return row == all_families().forms.end() ? nullptr : &*row;
}

}  // namespace

const Op& original(const Op& op) {
  const auto* rearranged = op.as<Rearranged>();
  return rearranged != nullptr ? rearranged->op : op;
}

bool has_v11_form(std::string_view layer) { return find_form(layer) != nullptr; }

Form v11_form(const Op& op, const Values& inputs) {
  const FormRow* row = find_form(original(op).name());
  if (row == nullptr) fail("IR v11 has no operation for a {} layer", original(op).name());
  return row->form(original(op), inputs);
}

Values read_v11_operation(Builder& b, const NetLayer& source, const Values& inputs) {
  const auto row = std::ranges::find(all_families().readers, source.type, &ReadRow::operation);
  require(row != all_families().readers.end() && source.version != "extension", "the layer type is unknown");
  return row->read(b, source, inputs);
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
