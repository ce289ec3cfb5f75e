#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "converter/targets/classic/classic_builder.hpp"
#include "converter/targets/classic/integer_range.hpp"

namespace onnx2ir::classic {

/// Builds the classic twin of one graph, layer by layer. Its functions take values of the source graph.
///
/// Every float is held in f32. An integer or a boolean is held in f32 or i32, whichever the layer before it gives, and
/// is converted only where its range proves that this loses nothing.
class Translation : public ClassicBuilder {
 public:
  Translation(Graph& target, Fp16Plan* fp16, Diagnostics& diagnostics)
      : ClassicBuilder(target, fp16), diagnostics_(diagnostics) {}

  /// For a body.
  Translation nested(Graph& target) const { return {target, fp16(), diagnostics_}; }

  /// Adds an input for one of the source's.
  void add_input(const Layer& input, ElementType element);
  /// Translates all layers but the inputs and outputs. One that has no exact form is added to the problems.
  void add_layers(const Graph& source);

  /// The twin of a value, as it is held.
  Value held(Value source);
  /// These two throw if that would change an element.
  Value floats(Value source);
  Value integers(Value source);
  /// The twins of several values, in one element type.
  Values alike(const Values& sources);
  /// As f32; throws, calling the value `what`, unless it is a constant.
  Tensor weights(Value source, std::string_view what);
  /// Throws, calling the value `what`, unless it is a constant.
  static Ints ints(Value source, std::string_view what);

  IntegerRange range(Value source);
  /// What the layer's integer output would be if nothing wrapped round.
  IntegerRange exact_range(const Layer& layer, std::size_t output = 0);
  /// False if the layer that gives the value was refused, and its shape is unknown.
  bool has(Value source) const { return source.constant() != nullptr || twins_.contains(source); }

 private:
  void add_layer(const Layer& layer);
  Values translate(const Layer& layer);
  void bind(const Layer& layer, const Values& twins);
  void bind_placeholders(const Layer& layer);

  Diagnostics& diagnostics_;
  std::unordered_map<Value, Value, Value::Hash> twins_;
  std::unordered_map<Value, IntegerRange, Value::Hash> ranges_;
};

/// What an input or a constant of this type is held in.
ElementType held_type(ElementType element);

/// Throws the Error that says that a layer has no classic form, and why.
[[noreturn]] void refuse(const std::string& cause);

/// One type of layer, and the classic layers that compute it exactly. A layer without a row is refused.
struct Lowering {
  std::string_view layer;
  /// Returns the twin of each output; null for one that nothing reads.
  Values (*lower)(Translation& t, const Layer& layer);
};

template <LayerType L, Values (*Lower)(Translation&, const Layer&, const L&)>
constexpr Lowering lowering() {
  return {L::kName, [](Translation& t, const Layer& layer) { return Lower(t, layer, *layer.as<L>()); }};
}

// Each family has a file, which ends with its rows.
std::span<const Lowering> convolution_lowerings();
std::span<const Lowering> detection_lowerings();
std::span<const Lowering> elementwise_lowerings();
std::span<const Lowering> matrix_lowerings();
std::span<const Lowering> movement_lowerings();
std::span<const Lowering> recurrent_lowerings();
std::span<const Lowering> reduction_lowerings();
std::span<const Lowering> resample_lowerings();

}  // namespace onnx2ir::classic
