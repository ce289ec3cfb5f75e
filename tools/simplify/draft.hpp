#pragma once

#include <cstddef>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/onnx/model.hpp"
#include "ir/operands.hpp"

/// Simplifying edits the ONNX nodes themselves. The IR only tells it what is true of them.
namespace onnx2ir::editing {

struct Step;
struct Body;

/// An ONNX value.
struct Term {
  /// A wish: names are made unique when the draft is finished.
  std::string name;
  /// With an undefined element type if that is not known, as of a sequence or the result of a custom operator.
  Facts facts;
  /// Null for an input or an initializer.
  Step* producer = nullptr;
  /// The graph that defines it.
  Body* home = nullptr;
  /// What its readers are to read instead.
  Term* replacement = nullptr;
  /// Input slots and graph outputs. It may be too high until the next `count_readers`.
  std::size_t readers = 0;
  /// What the file declares about it.
  const frontend::ValueInfo* note = nullptr;
  /// Set for an initializer of the file.
  const frontend::Initializer* original = nullptr;
  /// Whether it is a dense initializer. A computed value may be constant too, yet too large to store.
  bool is_stored = false;
  /// Whether the file has no such value.
  bool is_new = false;
  /// Whether its facts rest on a note, which may be stale.
  bool is_guessed = false;
  /// Whether it has been compared with the other constants.
  bool is_pooled = false;

  bool is_typed() const { return facts.type.element != ElementType::undefined; }
  const Tensor* constant() const { return facts.constant ? &*facts.constant : nullptr; }
  /// Null if the rank is unknown.
  const Shape* shape() const { return facts.type.shape ? &*facts.type.shape : nullptr; }
};

/// Null stands for an omitted input or output.
using Terms = std::vector<Term*>;

/// An ONNX node.
struct Step {
  /// Without its lists of input and output names.
  frontend::Node node;
  Terms inputs;
  Terms outputs;
  /// One for each attribute that holds a graph, in their order.
  std::vector<Body*> bodies;
  Body* home = nullptr;
  bool is_dead = false;
  /// Whether it calls one of the model's functions, whatever operator it may be named after.
  bool is_call = false;
  /// Whether the importer could tell what it computes.
  bool is_understood = false;

  /// Whether it is one of these standard operators.
  bool is(std::initializer_list<std::string_view> op_types) const;
  Term* input(std::size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Term* output(std::size_t index = 0) const { return index < outputs.size() ? outputs[index] : nullptr; }
  /// The graph in the attribute of that name, or null.
  Body* body(std::string_view name) const;

  /// Null unless the attribute is there and has that type.
  template <class T>
  const T* attribute(std::string_view name) const {
    for (const frontend::Attribute& candidate : node.attributes) {
      if (candidate.name == name) return std::get_if<T>(&candidate.value);
    }
    return nullptr;
  }
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  /// A constant list that is an attribute in older opsets and the input at `index` in newer ones.
  std::optional<Ints> list(std::string_view name, std::size_t index) const;
  /// The node as messages name it.
  frontend::Node described() const;
};

/// An ONNX graph.
struct Body {
  const frontend::Graph* source = nullptr;
  Body* parent = nullptr;
  Terms inputs;
  Terms outputs;
  /// How the file declares each of the outputs.
  std::vector<const frontend::ValueInfo*> ports;
  std::vector<Step*> steps;
  /// A branch whose steps have moved into its parent.
  bool is_dissolved = false;
  /// The graph of a custom operator, which may not expect it to read new values from outside.
  bool is_closed = false;
};

/// What stands for `term` now.
Term* current(Term* term);
/// Points a step's inputs at what stands for them now.
void update_inputs(Step& step);
/// Says that one reader of `term` is gone.
void release(Term& term);

/// A model's graphs with their names resolved to pointers, so that they can be edited in place.
class Draft {
 public:
  /// `graph` must outlive the draft.
  explicit Draft(const frontend::Graph& graph);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() = default;

  Body& main() { return bodies_.front(); }
  std::deque<Term>& terms() { return terms_; }
  std::deque<Step>& steps() { return steps_; }

  Term& add_term(std::string name, Body& home);
  /// An initializer for `reader`, named after its output.
  Term* add_constant(Tensor tensor, const Step& reader, std::string_view role);
  /// The caller puts it among the body's steps.
  Step& add_step(frontend::Node node, Body& home);

  /// Removes the steps that no output needs, and makes `Term::readers` exact.
  void count_readers();

  // Edits. They keep the counts of readers, and mark the steps that lose their last one as dead.

  void replace(Term& from, Term& to);
  /// Turns a step's output into an initializer.
  void store(Term& term, Tensor value);
  /// Gives a step another operator and other inputs.
  void rewrite(Step& step, frontend::Node node, Terms inputs);
  /// How many edits there have been.
  std::size_t edit_count() const { return edits_; }

 private:
  struct Names;

  Body& read_graph(const frontend::Graph& graph, Body* parent, const Names* outer);
  void read_node(const frontend::Node& node, Body& body, Names& names);
  Term& define(const std::string& name, Body& body, Names& names);

  std::deque<Term> terms_;
  std::deque<Step> steps_;
  std::deque<Body> bodies_;
  std::size_t edits_ = 0;
};

/// Replaces the attribute of that name, if there is one.
void set_attribute(frontend::Node& node, frontend::Attribute attribute);
void erase_attribute(frontend::Node& node, std::string_view name);
/// `node` as another operator without attributes. Its name and annotations stay.
frontend::Node recast(frontend::Node node, std::string op_type);

}  // namespace onnx2ir::editing
