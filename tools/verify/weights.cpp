#include "tools/verify/weights.hpp"

#include <algorithm>

#include "ir/xml/net.hpp"
#include "ir/xml/write.hpp"
#include "support/mapped_file.hpp"

namespace onnx2ir {
namespace {

/// Nothing if the conversion's .xml is not that file's.
std::optional<xml::BinLayout> layout_of(const Conversion& conversion, const std::string& xml_path) {
  if (!conversion.diagnostics.problems.empty()) return std::nullopt;
  std::string text;
  xml::XmlWriter writer([&text](std::string_view piece) { text += piece; });
  xml::BinLayout layout;
  serialize(conversion, writer, layout);
  if (!std::ranges::equal(std::as_bytes(std::span(text)), MappedFile::open(xml_path)->bytes())) return std::nullopt;
  return layout;
}

struct Owner {
  std::string layer;
  ElementType element;
};

/// The layer that holds these bytes.
std::optional<Owner> find_owner(const std::vector<xml::NetLayer>& layers, const Storage& stored) {
  for (const xml::NetLayer& layer : layers) {
    for (const xml::NetBlob& blob : layer.blobs) {
      if (same_bytes(*blob.bytes, stored)) return Owner{layer.name, blob.element};
    }
    for (const xml::NetBody& body : layer.bodies) {
      if (std::optional<Owner> owner = find_owner(body.layers, stored)) return owner;
    }
  }
  return std::nullopt;
}

std::optional<Difference> find_damage(const xml::Net& net, const Storage& fresh, const Storage& stored,
                                      std::optional<double> tolerance) {
  std::optional<Owner> owner;
  constexpr std::size_t kWindow = 4U << 20U;
  const std::size_t granularity = fresh.window_granularity();
  const std::size_t step = std::max(kWindow / (8 * granularity), std::size_t{1}) * 8 * granularity;
  for (std::size_t offset = 0; offset < stored.size(); offset += step) {
    const std::size_t size = std::min(step, stored.size() - offset);
    const auto expected = fresh.window(offset, size);
    const auto actual = stored.window(offset, size);
    if (same_bytes(*expected, *actual)) continue;
    if (!owner) owner = find_owner(net.layers, stored).value_or(Owner{"", ElementType::u8});
    const ElementType element = bit_width(owner->element) < 8 ? ElementType::u8 : owner->element;
    // Another machine's mathematical library may round a folded constant the other way.
    const double last_bits = bit_width(element) < 32 ? 1e-2 : 1e-5;
    const Ints shape{static_cast<std::int64_t>(8 * size / bit_width(element))};
    Difference difference =
        compare_elements({element, shape, expected}, {element, shape, actual}, tolerance.value_or(last_bits));
    difference.name = owner->layer;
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
  for (const Layer& layer : conversion.graph) {
    if (layer.output_count() == 1) check.tensor_names.emplace(layer.name(), layer.output().name());
  }
  if (layout->size() == 0) return check;
  const std::shared_ptr<const MappedFile> bin = MappedFile::open(xml::weights_path(xml_path));
  const xml::Net net = xml::read_net(xml_path);
  for (const Placement& placement : layout->placements()) {
    const auto stored = bin->view(placement.offset, placement.bytes->size());
    check.damage = find_damage(net, *placement.bytes, *stored, tolerance);
    if (check.damage) break;
  }
  return check;
}

}  // namespace onnx2ir
