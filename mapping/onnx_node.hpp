#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/builder.hpp"
#include "support/text.hpp"

namespace onnx2ir::mapping {

class Scope;

/// An ONNX node as a mapping sees it. It notes what the mapping reads: an input or attribute that is present but was
/// never asked for could change the result, so it is an error.
class OnnxNode {
 public:
  OnnxNode(Scope& scope, const frontend::Node& source, Values inputs);

  const frontend::Node& source() const { return source_; }
  std::int64_t opset() const { return source_.opset; }
  /// The program that wrote the model, for where the standard leaves a meaning open.
  std::string_view producer() const;

  // Inputs and outputs

  std::size_t input_count() const { return inputs_.size(); }
  Value input(std::size_t index) const;
  /// Null if omitted.
  Value optional_input(std::size_t index) const;
  Values all_inputs() const;
  template <std::size_t N>
  std::array<Value, N> inputs() const {
    std::array<Value, N> values;
    for (std::size_t index = 0; index < N; ++index) values[index] = input(index);
    return values;
  }
  /// Throws, calling the input `what`, unless it is known at conversion.
  const Tensor& constant_input(std::size_t index, std::string_view what) const;
  /// A list that was an attribute until `input_since` and is an input from that opset on. Null if omitted.
  Value list_operand(Builder& b, std::string_view name, std::size_t index, std::int64_t input_since) const;

  std::size_t output_count() const { return source_.outputs.size(); }
  bool has_output(std::size_t index) const { return index < output_count() && !source_.outputs[index].empty(); }
  /// What the model declares about an output, which may be stale; null if nothing.
  const frontend::ValueInfo* declared_output(std::size_t index) const;

  // Attributes. T is one of the alternatives of frontend::Attribute::value.

  template <class T>
  const T* find(std::string_view name) const {
    const frontend::Attribute* found = lookup(name);
    if (found == nullptr) return nullptr;
    const T* value = std::get_if<T>(&found->value);
    if (value == nullptr) fail_on_type(*found);
    return value;
  }
  template <class T>
  const T& required(std::string_view name) const {
    const T* value = find<T>(name);
    if (value == nullptr) fail("attribute {} is missing", quote(name));
    return *value;
  }
  template <class T>
  T attribute(std::string_view name, const T& fallback) const {
    const T* value = find<T>(name);
    return value != nullptr ? *value : fallback;
  }
  std::int64_t integer(std::string_view name, std::int64_t fallback) const { return attribute(name, fallback); }
  float number(std::string_view name, float fallback) const { return attribute(name, fallback); }
  /// Refuses anything but 0 and 1, since runtimes disagree on what that means.
  bool flag(std::string_view name, bool fallback = false) const;
  std::string text(std::string_view name, const std::string& fallback) const { return attribute(name, fallback); }
  /// The "axis" attribute, counted from the front.
  std::size_t axis(std::int64_t fallback, std::size_t rank) const;

  /// What a text attribute stands for. The first choice is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string given = text(name, std::string(choices.begin()->first));
    for (const auto& [spelling, meaning] : choices) {
      if (spelling == given) return meaning;
    }
    fail("attribute {} has the unsupported value {}", quote(name), quote(given));
  }

  /// For an attribute that cannot change the result.
  void ignore(std::string_view name) const { lookup(name); }

  // Subgraphs

  /// The outer values that a subgraph reads, in the order of frontend::captured_names.
  Values captures(const frontend::Graph& subgraph) const;
  /// Maps a subgraph's nodes through `into`, which may build a body or this node's own graph.
  /// `arguments` stand for its inputs and `captured` for its captures. Returns its outputs.
  Values import(Builder& into, const frontend::Graph& subgraph, const Values& arguments, const Values& captured) const;

  // Ranks that depend on the run

  /// For a mapping whose result's rank depends on a boolean scalar: the value to take it for. The node is mapped again
  /// for the other value if the nodes after it allow both; if they do not, the IR checks the value when it runs.
  bool decide(Value condition) const;

  void warn(std::string cause, std::string remedy = {}) const;

  /// Throws if an input or attribute has not been read.
  void expect_all_read() const;

 private:
  const frontend::Attribute* lookup(std::string_view name) const;
  [[noreturn]] static void fail_on_type(const frontend::Attribute& attribute);

  Scope& scope_;
  const frontend::Node& source_;
  Values inputs_;
  mutable std::vector<bool> input_read_;
  mutable std::vector<bool> attribute_read_;
};

}  // namespace onnx2ir::mapping
