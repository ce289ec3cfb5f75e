#include "tools/simplify/duplicates.hpp"

#include <algorithm>
#include <utility>

#include "converter/rewriting/constant_folding.hpp"
#include "mapping/table.hpp"
#include "tools/simplify/analysis.hpp"

namespace onnx2ir::editing {
namespace {

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

template <class T>
void append_bytes(std::string& key, const T& value) {
  key += as_text(std::as_bytes(std::span(&value, 1)));
}

/// Whether steps in `inner` may read what `outer` defines.
bool is_visible(const Body* outer, const Body* inner) {
  while (outer->is_dissolved) outer = outer->parent;
  while (inner != outer && inner != nullptr && !inner->is_closed) inner = inner->parent;
  return inner == outer;
}

bool is_available(const Term* term, const Step& reader) {
  return term != nullptr && term->producer != nullptr && !term->producer->is_dead && term->replacement == nullptr &&
         is_visible(term->producer->home, reader.home);
}

/// False for a value that cannot be compared cheaply.
bool append_value(std::string& key, const frontend::Attribute& attribute) {
  if (const auto* integer = std::get_if<std::int64_t>(&attribute.value)) {
    fields::print(key, *integer);
  } else if (const auto* list = std::get_if<Ints>(&attribute.value)) {
    fields::print(key, *list);
  } else if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) {
    if (tensor->size() > kSmallConstant) return false;
    key += to_string(tensor->type());
    key += as_text(tensor->bytes());
  } else if (const auto* number = std::get_if<float>(&attribute.value)) {
    append_bytes(key, *number);
  } else {
    append_bytes(key, attribute.encoded.size());
    key += as_text(attribute.encoded);
    return !attribute.encoded.empty();
  }
  return true;
}

/// Equal for steps that compute the same. Empty for one that must run as often as the model says.
std::string key_of(const Step& step) {
  const std::string name = mapping::operator_name(step.node);
  const bool is_known = !step.is_call && mapping::find_row(name, step.node.opset) != nullptr;
  if (!is_known || !step.bodies.empty() || is_untouchable(step)) return {};
  std::string key = name + '\0';
  append_bytes(key, step.inputs.size());
  for (const Term* input : step.inputs) append_bytes(key, reinterpret_cast<std::uintptr_t>(input));
  for (const Term* output : step.outputs) key += output != nullptr ? '+' : '-';
  std::vector<const frontend::Attribute*> attributes;
  attributes.reserve(step.node.attributes.size());
  for (const frontend::Attribute& attribute : step.node.attributes) attributes.push_back(&attribute);
  std::ranges::sort(attributes, {}, &frontend::Attribute::name);
  for (const frontend::Attribute* attribute : attributes) {
    key += '\0' + attribute->name + '\0' + static_cast<char>(attribute->value.index());
    if (!append_value(key, *attribute)) return {};
  }
  return key;
}

std::pmr::string key_of(const TensorType& type, const Shape& sizes) {
  std::string key = to_string(type);
  for (const Dim& size : sizes) append_bytes(key, size.hash());
  return std::pmr::string(key);
}

}  // namespace

void ConstantPool::offer(Term& term) {
  constexpr std::size_t kStart = 256;
  if (std::exchange(term.is_pooled, true)) return;
  const Tensor& tensor = *term.constant();
  if (tensor.byte_size() > kStart) {
    const auto [first, is_new] = by_start_.try_emplace(hash_of(*tensor.storage(), kStart), &term);
    if (is_new) return;
    if (Term* earlier = std::exchange(first->second, nullptr))
      by_contents_.emplace(hash_of(*earlier->constant()->storage()), earlier);
  }
  const std::size_t hash = hash_of(*tensor.storage());
  for (auto [entry, end] = by_contents_.equal_range(hash); entry != end; ++entry) {
    if (merge(term, *entry->second)) return;
  }
  by_contents_.emplace(hash, &term);
}

bool ConstantPool::merge(Term& term, Term& other) {
  // An initializer can move outward, to a graph that all its readers see.
  Body* home = other.home;
  while (home != nullptr && !is_visible(home, term.home)) home = home->is_closed ? nullptr : home->parent;
  if (home == nullptr || *term.constant() != *other.constant()) return false;
  other.home = home;
  draft_.replace(term, other);
  return true;
}

bool Results::reuse_sizes(Step& step) {
  Term* const output = step.output();
  if (step.outputs.size() != 1 || !output->facts.symbolic) return false;
  const Shape& sizes = *output->facts.symbolic;
  Term*& earlier = lists_[key_of(output->facts.type, sizes)];
  if (earlier != output && is_available(earlier, step) && earlier->facts.symbolic == sizes) {
    draft_.replace(*output, *earlier);
    return true;
  }
  earlier = output;
  if (output->facts.type.element != ElementType::i64 || !step.node.domain.empty() || step.is_call) return false;
  if (!step.is({"Shape"})) return pick_from_shape(step, sizes) || join_sizes(step, sizes);
  for (const Dim& size : sizes) {
    if (Term*& holder = shapes_[size.hash()]; !is_available(holder, step)) holder = output;
  }
  return false;
}

bool Results::pick_from_shape(Step& step, const Shape& sizes) {
  const auto is_direct = [](const Term* input) {
    return input == nullptr || input->producer == nullptr || input->producer->is({"Shape"});
  };
  const auto symbol = std::ranges::find_if_not(sizes, &Dim::is_static);
  if (symbol == sizes.end() || std::ranges::all_of(step.inputs, is_direct)) return false;
  const auto holder = shapes_.find(symbol->hash());
  if (holder == shapes_.end() || !is_available(holder->second, step)) return false;
  const Shape& shape = *holder->second->facts.symbolic;
  Ints positions;
  for (const Dim& size : sizes) {
    positions.push_back(std::ranges::find(shape, size) - shape.begin());
    if (positions.back() == std::ssize(shape)) return false;
  }
  Term* const indices = draft_.add_constant(Tensor::of(step.output()->shape()->to_ints(), positions), step, "axes");
  draft_.rewrite(step, recast(step.node, "Gather"), {holder->second, indices});
  return true;
}

/// PyTorch's exporter, for one, takes five nodes to turn the -1 in a list of sizes into 1.
bool Results::join_sizes(Step& step, const Shape& sizes) {
  if (sizes.size() < 2 || step.is({"Concat", "Gather", "Slice"}) || step.node.opset < 4) return false;
  Terms singles;
  for (const Dim& size : sizes) {
    const auto single = lists_.find(key_of({ElementType::i64, Shape{1}}, Shape{size}));
    if (!size.is_static() && (single == lists_.end() || !is_available(single->second, step))) return false;
    singles.push_back(size.is_static() ? nullptr : single->second);
  }
  Terms pieces;
  for (std::size_t first = 0, last = 1; first < sizes.size(); first = last++) {
    while (singles[first] == nullptr && last < sizes.size() && singles[last] == nullptr) ++last;
    pieces.push_back(singles[first] != nullptr
                         ? singles[first]
                         : draft_.add_constant(Tensor::list(sizes.part(first, last).to_ints()), step, "sizes"));
  }
  frontend::Node node = recast(step.node, "Concat");
  set_attribute(node, {"axis", std::int64_t{0}});
  draft_.rewrite(step, std::move(node), std::move(pieces));
  return true;
}

bool Results::reuse_twin(Step& step) {
  const std::string key = key_of(step);
  if (key.empty()) return false;
  Step*& twin = steps_[std::pmr::string(key)];
  if (twin == nullptr || twin->is_dead || !is_visible(twin->home, step.home)) twin = &step;
  if (twin == &step) return false;
  for (std::size_t index = 0; index < step.outputs.size(); ++index) {
    Term* const output = step.outputs[index];
    if (output != nullptr && output->readers > 0) draft_.replace(*output, *current(twin->outputs[index]));
  }
  return true;
}

}  // namespace onnx2ir::editing
