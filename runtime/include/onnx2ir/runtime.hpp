#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "onnx2ir/api.hpp"

/// Loads and runs IR files. Whatever is wrong with a file or an input is thrown as a std::runtime_error, whose message
/// is meant for the user; nothing is printed. Element types are named as in IR v11: "f32", "i64", "boolean" and so on.
namespace onnx2ir::runtime {

/// An immutable dense array in row-major order. Copies are cheap, and may outlive the model that gave them.
class ONNX2IR_API Array {
 public:
  /// Copies the bytes, which must be as many as the type and the shape need.
  Array(std::string_view element_type, std::vector<std::int64_t> shape, std::span<const std::byte> bytes);

  /// Copies the values: `Array::of<float>({1, 3}, pixels)`.
  template <class T>
  static Array of(std::vector<std::int64_t> shape, std::span<const T> values) {
    return {type_name<T>(), std::move(shape), std::as_bytes(values)};
  }

  /// Reads a file that numpy.save wrote.
  static Array load_npy(const std::string& path);

  std::string_view element_type() const;
  const std::vector<std::int64_t>& shape() const;
  /// Aligned for any element type.
  std::span<const std::byte> bytes() const;

  /// Throws unless `T` is the element type.
  template <class T>
  std::span<const T> values() const {
    expect_type(type_name<T>());
    return {reinterpret_cast<const T*>(bytes().data()), bytes().size() / sizeof(T)};
  }

 private:
  friend class Model;
  struct Contents;

  template <class T>
  static std::string type_name() {
    static_assert(std::is_arithmetic_v<T>);
    if (std::is_same_v<T, bool>) return "boolean";
    const std::string bits = std::to_string(8 * sizeof(T));
    if (std::is_floating_point_v<T>) return 'f' + bits;
    return (std::is_signed_v<T> ? 'i' : 'u') + bits;
  }

  explicit Array(Contents contents);
  void expect_type(std::string_view name) const;

  std::shared_ptr<const Contents> contents_;
};

/// An input or output of a model.
struct Port {
  std::string name;
  std::string element_type;
  /// -1 for a size that is known only at run time; absent if even the rank is.
  std::optional<std::vector<std::int64_t>> shape;
};

/// What a stateful model keeps from one run to the next, such as the cache of a language model. A new one holds
/// nothing. A copy is cheap, and goes its own way.
class ONNX2IR_API State {
 private:
  friend class Model;

  std::map<std::string, Array> variables_;
};

/// A loaded model. Any number of threads may use one at the same time, and copies share the weights.
class ONNX2IR_API Model {
 public:
  /// Reads IR v4 to v7, v10 or v11. The .bin beside it is mapped, and must not be written to while the model lives.
  /// Throws if a layer's kernel has been cropped from the library.
  explicit Model(const std::string& xml_path);

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  /// Runs on the calling thread, with inputs and outputs in the order of `inputs()` and `outputs()`.
  /// The memory of intermediate values, and of outputs that have been dropped, is kept for later runs.
  /// A stateful model starts afresh each time.
  std::vector<Array> run(const std::vector<Array>& inputs) const;
  /// Goes on from `state`, and updates it unless it throws.
  std::vector<Array> run(const std::vector<Array>& inputs, State& state) const;

 private:
  struct Loaded;

  std::shared_ptr<Loaded> loaded_;
};

}  // namespace onnx2ir::runtime
