#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "ir/operands.hpp"
#include "ir/traits.hpp"

namespace onnx2ir {

class Graph;

/// A layer type is a struct of attributes with
///   `kName`;
///   `fields()`, tying every attribute, from which printing and equality derive (not needed without attributes);
///   `infer(operands)`, the shape rule, which also validates: conversion and the runtime both use it.
/// It may add
///   `propagate(operands)`, the elements of its one output where that is a small integer list;
///   `bodies()`, its nested graphs;
///   `traits()`, what passes may assume of it.
template <class L>
concept LayerType = requires(const L& layer, const Operands& operands) {
  { L::kName } -> std::convertible_to<std::string_view>;
  { layer.infer(operands) } -> std::same_as<Types>;
};

namespace fields {

void print(std::string& out, std::int64_t value);
void print(std::string& out, double value);
void print(std::string& out, const std::string& value);
void print(std::string& out, const TensorType& value);
void print(std::string& out, const Tensor& value);

template <class T>
void print(std::string& out, const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    print(out, static_cast<double>(value));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    print(out, static_cast<std::int64_t>(value));
  } else {
    out += '(';
    if constexpr (requires { value.fields(); }) {
      std::apply([&out](const auto&... field) { (print(out, field), ...); }, value.fields());
    } else if constexpr (requires { value.has_value(); }) {
      if (value) print(out, *value);
    } else if constexpr (!std::is_empty_v<T>) {
      for (const auto& item : value) print(out, item);
    }
    out += ')';
  }
}

}  // namespace fields

/// An immutable layer of any type. Type erasure keeps the set of layers open and the build fast.
class Op {
 public:
  template <LayerType L>
  Op(L layer)  // NOLINT(*-explicit-constructor): a layer is an Op
      : methods_(&Erased<L>::kMethods), layer_(std::make_shared<const L>(std::move(layer))) {}

  std::string_view name() const { return methods_->name; }
  Traits traits() const { return methods_->traits(layer_.get()); }
  Types infer(const Operands& operands) const { return methods_->infer(layer_.get(), operands); }
  std::optional<Shape> propagate(const Operands& operands) const { return methods_->propagate(layer_.get(), operands); }
  std::vector<Graph*> bodies() const { return methods_->bodies(layer_.get()); }
  /// Every attribute as text. Two layers of one type, without bodies or tensors, are equal if this is.
  std::string attributes() const { return methods_->attributes(layer_.get()); }

  /// The layer if it is an `L`, else null.
  template <LayerType L>
  const L* as() const {
    return methods_ == &Erased<L>::kMethods ? static_cast<const L*>(layer_.get()) : nullptr;
  }
  template <LayerType... L>
  bool is() const {
    return ((methods_ == &Erased<L>::kMethods) || ...);
  }

 private:
  struct Methods {
    std::string_view name;
    Traits (*traits)(const void*);
    Types (*infer)(const void*, const Operands&);
    std::optional<Shape> (*propagate)(const void*, const Operands&);
    std::vector<Graph*> (*bodies)(const void*);
    std::string (*attributes)(const void*);
  };

  template <class L>
  struct Erased {
    static const L& self(const void* layer) { return *static_cast<const L*>(layer); }
    static Traits traits([[maybe_unused]] const void* layer) {
      if constexpr (requires { self(layer).traits(); }) return self(layer).traits();
      return {};
    }
    static Types infer(const void* layer, const Operands& operands) { return self(layer).infer(operands); }
    static std::optional<Shape> propagate([[maybe_unused]] const void* layer, const Operands& operands) {
      if constexpr (requires { self(layer).propagate(operands); }) return self(layer).propagate(operands);
      return std::nullopt;
    }
    static std::vector<Graph*> bodies([[maybe_unused]] const void* layer) {
      if constexpr (requires { self(layer).bodies(); }) return self(layer).bodies();
      return {};
    }
    static std::string attributes(const void* layer) {
      std::string text;
      fields::print(text, self(layer));
      return text;
    }
    static constexpr Methods kMethods{L::kName, traits, infer, propagate, bodies, attributes};
  };

  const Methods* methods_;
  std::shared_ptr<const void> layer_;
};

}  // namespace onnx2ir
