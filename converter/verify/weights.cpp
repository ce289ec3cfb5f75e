#include "converter/verify/weights.hpp"

#include <algorithm>

#include "ir/layers/basic.hpp"
#include "ir/mapped_file.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/write.hpp"

namespace onnx2ir {
namespace {

/// Nothing if the conversion's .xml is not that file's.
std::optional<xml::BinLayout> layout_of(const Conversion& conversion, const std::string& xml_path) {
  if (!conversion.diagnostics.problems.empty()) return std::nullopt;
  std::string text;
  xml::XmlWriter writer([&text](std::string_view piece) { text += piece; });
  xml::BinLayout layout;
  (conversion.ir_version == 11 ? xml::write_v11 : xml::write_classic)(conversion.graph, writer, layout);
  writer.finish();
  if (!std::ranges::equal(std::as_bytes(std::span(text)), MappedFile::open(xml_path)->bytes())) return std::nullopt;
  return layout;
}

/// Packed types, and bytes that are no constant's own, are compared as bytes.
ElementType element_of(const Graph& graph, const Placement& placement) {
  ElementType element = ElementType::u8;
  for_each_layer(graph, [&](const Layer& layer) {
    const auto* constant = layer.as<Constant>();
    if (constant != nullptr && constant->value.storage() == placement.bytes) element = constant->value.element();
  });
  return bit_width(element) < 8 ? ElementType::u8 : element;
}

std::optional<Difference> find_damage(const Graph& graph, const Placement& placement, const Storage& stored,
                                      std::optional<double> tolerance) {
  constexpr std::size_t kWindow = 4U << 20U;
  const std::size_t granularity = placement.bytes->window_granularity();
  const std::size_t step = std::max(kWindow / (8 * granularity), std::size_t{1}) * 8 * granularity;
  for (std::size_t offset = 0; offset < stored.size(); offset += step) {
    const std::size_t size = std::min(step, stored.size() - offset);
    const auto expected = placement.bytes->window(offset, size);
    const auto actual = stored.window(offset, size);
    if (same_bytes(*expected, *actual)) continue;
    // Another machine's mathematical library may round a folded constant the other way.
    const ElementType element = element_of(graph, placement);
    const double last_bits = bit_width(element) < 32 ? 1e-2 : 1e-5;
    const Ints shape{static_cast<std::int64_t>(8 * size / bit_width(element))};
    Difference difference =
        compare_elements({element, shape, expected}, {element, shape, actual}, tolerance.value_or(last_bits));
    difference.name = fmt::format("bytes {} to {}", placement.offset + offset, placement.offset + offset + size);
    if (!difference.agrees()) return difference;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WeightCheck> check_weights(const std::string& source_path, const std::string& xml_path,
                                         const ConvertOptions& options, std::optional<double> tolerance) {
  Conversion conversion;
  std::optional<xml::BinLayout> layout;
  try {
    conversion = prepare_conversion(source_path, options);
    layout = layout_of(conversion, xml_path);
  } catch (const Error&) {
    // These options cannot be the ones that the files were written with.
    return std::nullopt;
  }
  if (!layout) return std::nullopt;
  WeightCheck check{layout->placements().size()};
  if (layout->size() == 0) return check;
  const std::shared_ptr<const MappedFile> bin = MappedFile::open(xml::weights_path(xml_path));
  for (const Placement& placement : layout->placements()) {
    const auto stored = bin->view(placement.offset, placement.bytes->size());
    check.damage = find_damage(conversion.graph, placement, *stored, tolerance);
    if (check.damage) break;
  }
  return check;
}

}  // namespace onnx2ir
