#include "runtime/evaluate.hpp"

#include <algorithm>

#include "runtime/helpers/convert.hpp"
#include "runtime/kernel_table.hpp"

namespace onnx2ir::runtime {
namespace {

/// The type that holds every value of `element` and that such a kernel handles.
ElementType working_type(ElementType element, Elements elements) {
  using enum ElementType;
  if (elements == Elements::numbers) {
    if (element == f64 || element == u64) return element;
    return is_float(element) ? f32 : i64;
  }
  if (elements == Elements::any) return element;
  if (is_integer(element) && bit_width(element) < 8) return i8;
  return element == f4e2m1 ? f8e4m3 : element;
}

Types infer_outputs(const Op& op, std::span<const Tensor> inputs) {
  std::vector<Facts> facts;
  std::vector<const Facts*> pointers;
  facts.reserve(inputs.size());
  pointers.reserve(inputs.size());
  for (const Tensor& input : inputs) pointers.push_back(&facts.emplace_back(Facts::of(input)));
  return op.infer(Operands(pointers));
}

bool is_empty(const TensorType& type) { return type.is_static() && type.shape->element_count() == 0; }

Tensors compute(Session& session, const Kernel& kernel, const Op& op, std::span<const Tensor> inputs,
                const Types& outputs) {
  const auto suits = [&](const Tensor& x) { return working_type(x.element(), kernel.elements) == x.element(); };
  if (std::ranges::all_of(inputs, suits)) return kernel.compute(op, Call(session, inputs, outputs, kernel.elements));
  Tensors converted;
  for (const Tensor& x : inputs) converted.push_back(convert(session, x, working_type(x.element(), kernel.elements)));
  return kernel.compute(op, Call(session, converted, outputs, kernel.elements));
}

}  // namespace

Ints Call::output_shape(std::size_t index) const {
  const std::optional<Shape>& shape = outputs_.at(index).shape;
  require(shape.has_value(), "the rank of output {} is unknown", index);
  return shape->to_ints();
}

Tensor Call::allocate_output(std::size_t index) const {
  const ElementType element = outputs_.at(index).element;
  return session_.allocate(element == ElementType::boolean ? element : working_type(element, elements_),
                           output_shape(index));
}

bool has_kernel(const Op& op) {
  const Kernel* const kernel = find_kernel(op.name());
  return kernel != nullptr && kernel->compute != nullptr;
}

Tensors evaluate(Session& session, const Op& op, std::span<const Tensor> inputs) {
  const Kernel& kernel = required_kernel(op.name());
  const Types outputs = infer_outputs(op, inputs);
  Tensors results;
  if (std::ranges::all_of(outputs, is_empty)) {
    for (const TensorType& type : outputs) results.push_back(Tensor::allocate(type.element, type.shape->to_ints()));
    return results;
  }
  results = compute(session, kernel, op, inputs, outputs);
  require(results.size() == outputs.size(), "the kernel gave {} of {} outputs", results.size(), outputs.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const ElementType element = outputs[index].element;
    if (results[index].element() != element) results[index] = convert(session, results[index], element);
  }
  return results;
}

}  // namespace onnx2ir::runtime
