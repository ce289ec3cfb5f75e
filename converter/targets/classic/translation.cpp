#include "converter/targets/classic/translation.hpp"

#include <algorithm>
#include <array>

#include "ir/layers/basic.hpp"

namespace onnx2ir::classic {
namespace {

constexpr std::array kFamilies{convolution_lowerings, detection_lowerings, elementwise_lowerings, matrix_lowerings,
                               movement_lowerings,    recurrent_lowerings, reduction_lowerings,   resample_lowerings};

const Lowering* find_lowering(std::string_view layer) {
  for (const auto family : kFamilies) {
    const std::span<const Lowering> rows = family();
    if (const auto row = std::ranges::find(rows, layer, &Lowering::layer); row != rows.end()) return &*row;
  }
  return nullptr;
}

bool is_static(Value value) { return value.type().is_static() && value.element() != ElementType::undefined; }

/// What an I32 port can be given. Leaving out the lowest i32 lets a wider type negate it.
IntegerRange range_in_i32(ElementType element) {
  const IntegerRange whole = IntegerRange::of(element);
  const double limit = highest_value(ElementType::i32);
  return whole.fits_i32() ? whole : IntegerRange{std::max(whole.low, -limit), limit};
}

}  // namespace

ElementType held_type(ElementType element) {
  return is_integer(element) && bit_width(element) > 8 ? ElementType::i32 : ElementType::f32;
}

void refuse(const std::string& cause) { throw Error(cause, "convert to IR v11, which is the default"); }

void Translation::add_input(const Layer& input, ElementType element) {
  const Value source = input.output();
  twins_[source] = graph().add_input(input.name(), {element, source.shape()});
  if (is_float(source.element())) return;
  ranges_[source] = element == ElementType::i32 ? range_in_i32(source.element()) : IntegerRange::of(source.element());
}

void Translation::add_layers(const Graph& source) {
  for (const Layer& layer : source) {
    const bool is_port = layer.as<Input>() != nullptr || layer.as<Output>() != nullptr;
    if (!is_port && layer.as<Constant>() == nullptr) add_layer(layer);
  }
}

void Translation::add_layer(const Layer& layer) {
  // What follows from another problem is not reported again.
  const bool is_blocked = !std::ranges::all_of(layer.inputs(), [this](Value input) { return has(input); });
  try {
    if (!is_blocked && layer.as<Unconverted>() == nullptr) {
      bind(layer, translate(layer));
      return;
    }
  } catch (const Error& error) {
    const std::string remedy = error.remedy().empty() ? "convert to IR v11, which is the default" : error.remedy();
    diagnostics_.problems.push_back(problem_at(layer, error.what(), remedy));
  }
  bind_placeholders(layer);
}

Values Translation::translate(const Layer& layer) {
  for (const Value output : layer.outputs()) {
    require(is_static(output), "its shape depends on the data, but IR v7 has static shapes only");
  }
  const Lowering* row = find_lowering(layer.op().name());
  require(row != nullptr, "IR v7 has no layer that computes {} exactly", layer.op().name());
  choose_storage(layer.inputs());
  set_name(layer.name());
  if (layer.as<Cast>() != nullptr && layer.output().element() == ElementType::f64) {
    diagnostics_.warnings.push_back(problem_at(layer, "IR v7 has no f64, so what follows is computed in FP32"));
  }
  return row->lower(*this, layer);
}

void Translation::bind(const Layer& layer, const Values& twins) {
  for (std::size_t index = 0; index < twins.size(); ++index) {
    const Value source = layer.output(index);
    const Value twin = twins[index];
    if (!twin) continue;
    if (twin.shape() != source.shape())
      throw std::logic_error(fmt::format("lowering turned {} into {}", source.type(), twin.type()));
    twins_[source] = twin;
    if (twin.name().empty()) twin.set_name(source.name());
    // The last of the new layers takes the node's name.
    const auto* classic = twin.made_by<ClassicLayer>();
    if (classic != nullptr && twin.producer().name() == layer.name() + '/' + classic->type && !layer.name().empty()) {
      twin.producer().set_name(layer.name());
    }
    if (is_float(source.element())) continue;
    const IntegerRange limit =
        twin.element() == ElementType::i32 ? range_in_i32(source.element()) : IntegerRange::of(source.element());
    const IntegerRange exact = exact_range(layer, index);
    ranges_[source] = exact.lies_in(limit) ? exact : limit;
  }
}

/// Lets the layers after a refused one be checked too.
void Translation::bind_placeholders(const Layer& layer) {
  for (const Value output : layer.outputs()) {
    if (!is_static(output) || output.constant() != nullptr) continue;
    twins_[output] = constants().emit(Unconverted{{}, {{held_type(output.element()), output.shape()}}}, {});
    ranges_[output] = {0, 1};
  }
}

Value Translation::held(Value source) {
  if (const auto found = twins_.find(source); found != twins_.end()) return found->second;
  const ElementType element = held_type(source.element());
  if (element == ElementType::i32 && !range(source).fits_i32())
    refuse("a constant does not fit into I32, the widest integer of IR v7");
  return twins_[source] = constants().cast(constants().constant(*source.constant()), element);
}

Value Translation::floats(Value source) {
  const Value twin = held(source);
  if (twin.element() == ElementType::i32 && !range(source).fits_f32()) {
    refuse(fmt::format("IR v7 computes this in FP32, which does not hold every {} exactly", source.element()));
  }
  return convert(twin, ElementType::f32);
}

Value Translation::integers(Value source) {
  if (!range(source).fits_i32())
    refuse(fmt::format("IR v7 computes this in I32, which does not hold every {}", source.element()));
  return convert(held(source), ElementType::i32);
}

Values Translation::alike(const Values& sources) {
  bool has_i32 = false;
  for (const Value source : sources) has_i32 = held(source).element() == ElementType::i32 || has_i32;
  const bool as_i32 = has_i32 && std::ranges::all_of(sources, [this](Value x) { return range(x).fits_i32(); });
  Values twins;
  for (const Value source : sources) twins.push_back(as_i32 ? integers(source) : floats(source));
  return twins;
}

Tensor Translation::weights(Value source, std::string_view what) {
  if (source.constant() == nullptr) refuse(fmt::format("IR v7 needs {} to be constant", what));
  return *floats(source).constant();
}

Ints Translation::ints(Value source, std::string_view what) {
  if (source.constant() == nullptr) refuse(fmt::format("IR v7 needs {} to be constant", what));
  return source.constant()->to_ints();
}

IntegerRange Translation::range(Value source) {
  if (is_float(source.element())) return IntegerRange::of(source.element());
  if (!ranges_.contains(source)) ranges_[source] = IntegerRange::of(*source.constant());
  return ranges_.at(source);
}

IntegerRange Translation::exact_range(const Layer& layer, std::size_t output) {
  std::vector<IntegerRange> inputs;
  for (const Value input : layer.inputs()) inputs.push_back(range(input));
  return result_range(layer, output, inputs);
}

}  // namespace onnx2ir::classic
