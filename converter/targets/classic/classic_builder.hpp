#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/compress/fp16.hpp"
#include "converter/rewriting/constant_folding.hpp"
#include "ir/builder.hpp"
#include "ir/xml/classic/classic_layer.hpp"

namespace onnx2ir::classic {

using xml::Attributes;
using xml::ClassicLayer;

/// The most axes that the old engine computes on. Only Reshape, Permute and Gather take more.
inline constexpr std::size_t kMostAxes = 5;

inline Ints sizes_of(Value x) { return x.shape().to_ints(); }

/// The shape [1, before, size, after], in which `axis` of a tensor of any rank becomes axis 2.
Ints around(const Ints& shape, std::size_t axis);

/// Adds classic layers to a graph, reshaping around those that take only some ranks. Values are f32 or i32, and static.
/// Constants stay ordinary layers, which fold, until a classic layer reads them.
class ClassicBuilder {
 public:
  using Blobs = std::vector<ClassicLayer::Blob>;

  /// `fp16` may be null.
  ClassicBuilder(Graph& graph, Fp16Plan* fp16) : builder_(graph, &folding_), fp16_(fp16) {}

  Graph& graph() const { return builder_.graph(); }
  /// For arithmetic on constants alone.
  Builder& constants() { return builder_; }
  /// New layers are called "name/Type".
  void set_name(std::string name) { name_ = std::move(name); }
  Fp16Plan* fp16() const { return fp16_; }
  /// From now on floats go into the .bin as FP16, if the plan allows that for all these values of the source graph.
  void choose_storage(const Values& sources);
  void erase_dead_layers();

  /// Gives constants if all the inputs are constants.
  Values add_all(ClassicLayer layer, Values inputs);
  /// A layer with one output, of its first input's element type.
  Value add(std::string type, Attributes attributes, Values inputs, const Ints& shape, Blobs blobs = {});
  /// A layer that works on each element alone.
  Value unary(std::string type, Attributes attributes, Value x);
  /// A new Const layer.
  Value add_const(const Tensor& tensor);
  /// The Const layer for a constant; anything else as it is.
  Value placed(Value x);
  /// An i32 list.
  Value list(const Ints& values);

  /// The same values from a layer of their own.
  Value copy(Value x);
  /// Between f32 and i32, for whole numbers.
  Value convert(Value x, ElementType to);
  /// (scale * x + shift) ^ exponent, as f32.
  Value power(Value x, float exponent, float scale = 1, float shift = 0);
  /// A comparison gives 0 or 1 in its operands' type.
  Value eltwise(std::string_view operation, Value a, Value b);
  Value eltwise(std::string_view operation, Value a, double b);

  Value reshape(Value x, const Ints& shape);
  Value permute(Value x, const Ints& order);
  Value tile(Value x, const Ints& repeats);
  Value broadcast(Value x, const Ints& shape);
  /// Both lists have an entry for each axis.
  Value crop(Value x, const Ints& offsets, const Ints& shape);
  Value concat(const Values& pieces, std::size_t axis);
  /// The indices must not be negative.
  Value gather(Value x, Value indices, std::size_t axis);
  /// The amounts must not be negative.
  Value pad(Value x, const Ints& begin, const Ints& end, std::string_view mode = "constant", float value = 0);

 private:
  Values emit(ClassicLayer layer, Values inputs);
  Value add_reshape(Value x, const Ints& shape);
  Tensor stored(const Tensor& tensor);

  ConstantFolding folding_{ConstantFolding::Policy::everything};
  Builder builder_;
  std::string name_;
  Fp16Plan* fp16_;
  bool stores_fp16_ = false;
  std::unordered_map<Value, Value, Value::Hash> const_layers_;
  /// So that weights which layers share are still stored once.
  std::unordered_map<const Storage*, Tensor> as_f32_;
};

/// Whether it is a classic layer of this type.
bool is_of_type(const Layer& layer, std::string_view type);
inline bool is_made_by(Value x, std::string_view type) { return is_of_type(x.producer(), type); }

/// The blob of the Const that the layer is, or that it only tiles and reshapes; else null.
const Tensor* repeated_blob(const Layer& layer);

}  // namespace onnx2ir::classic
