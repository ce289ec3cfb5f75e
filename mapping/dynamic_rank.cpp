// OpenVINO needs to know every rank, but in ONNX a rank can depend on the run: an If's branches may differ in it, and
// a Squeeze may drop whichever axes happen to be 1. Such a mapping asks `decide` about a condition. The nodes from
// there on are then tried under both answers, side by side, until
//   - only one answer still works or gives the declared ranks: it is assumed, and checked at run time; or
//   - the ranks agree again: the nodes so far go into both branches of an If.

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "mapping/bodies.hpp"
#include "mapping/scope.hpp"
#include "mapping/sequence.hpp"

namespace onnx2ir::mapping {
namespace {

/// Open questions multiply the work.
constexpr std::size_t kMostNestedTrials = 500;

/// Leaves a mapping that has asked a question to which there is no answer yet. Not an Error: mappings let it pass.
struct OpenQuestion : std::exception {
  explicit OpenQuestion(Value asked) : condition(asked) {}
  Value condition;
};

std::vector<std::string> names_read_by(const frontend::Node& node) {
  std::vector<std::string> names = node.inputs;
  for (const frontend::Attribute& attribute : node.attributes) {
    if (const frontend::Graph* graph = frontend::subgraph(attribute)) {
      for (std::string& name : frontend::captured_names(*graph)) names.push_back(std::move(name));
    }
  }
  return names;
}

bool can_share_port(Value a, Value b) {
  const std::optional<Carrier> one = Carrier::of(a);
  const std::optional<Carrier> other = Carrier::of(b);
  return one && other && one->joined(*other);
}

/// A shape's length, or a rank that has been read off it, is lost in passing through an If, and later ranks with it.
bool tells_ranks_apart(Value a, Value b) {
  if (!has_tracked_contents(a.type()) || !has_tracked_contents(b.type())) return false;
  return a.type() != b.type() || (a.constant() != nullptr && b.constant() != nullptr && *a.constant() != *b.constant());
}

bool has_rank_of(Value value, const frontend::ValueInfo* declared) {
  return declared != nullptr && declared->type.shape && value.type().shape &&
         value.rank() == declared->type.shape->size();
}

}  // namespace

struct Scope::Verdict {
  /// Set if only this answer is left.
  std::optional<bool> only;
  /// Otherwise the nodes up to this one need both; 0 if the ranks never agree.
  std::size_t end = 0;
  /// What those nodes define for later ones.
  Names results;
};

/// Maps nodes under one answer, into a graph of its own.
class Scope::Trial {
 public:
  Trial(Scope& outer, bool answer)
      : builder_(outer.builder_.nested(graph_)),
        captures_(builder_),
        scope_(builder_, outer, answer,
               [this, &outer](std::string_view name) { return captures_.inside(outer.value(name)); }) {
    ++scope_.shared_.trials;
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { --scope_.shared_.trials; }

  std::size_t position() const { return scope_.position_; }
  std::size_t failures() const { return failures_; }
  Value value(std::string_view name) { return scope_.value(name); }

  void advance() {
    // Fetched first, since a node's temporaries are told by how much the graph grows.
    for (const std::string& name : names_read_by(scope_.source_.nodes[position()])) value(name);
    const std::size_t before = scope_.shared_.failures;
    scope_.advance();
    failures_ += std::exchange(scope_.shared_.failures, before) - before;
  }

 private:
  Graph graph_;
  Builder builder_;
  Captures captures_;
  Scope scope_;
  std::size_t failures_ = 0;
};

Scope::Scope(Builder& builder, Scope& whole, bool answer, std::function<Value(std::string_view)> fetch)
    : builder_(builder),
      source_(whole.source_),
      shared_(whole.shared_),
      is_main_(false),
      position_(whole.position_),
      whole_(&whole),
      fetch_(std::move(fetch)),
      answers_(whole.answers_) {
  answers_.push_back(answer);
}

bool Scope::decide(Value condition) {
  if (host_ != nullptr) return host_->decide(condition);
  if (answers_given_ < answers_.size()) return answers_[answers_given_++];
  if (is_undecidable_ || !shared_.settles_ranks) {
    throw Error("the rank of the result depends on sizes or values that are known only at run time",
                "declare the shape of the result or of the model's outputs, or fix the sizes with --input");
  }
  throw OpenQuestion(condition);
}

void Scope::advance() {
  const frontend::Node& node = source_.nodes[position_];
  for (const std::size_t start = position_; position_ == start;) {
    Value condition;
    try {
      answers_given_ = 0;
      map_node(node);
      ++position_;
      break;
    } catch (const OpenQuestion& question) {
      if (host_ != nullptr) throw;
      condition = question.condition;
    }
    const Verdict verdict = weigh();
    if (verdict.only) {
      answers_.push_back(*verdict.only);
      const Value holds = *verdict.only ? condition : builder_.logical_not(condition);
      assumed_ = assumed_ ? builder_.logical_and(assumed_, holds) : holds;
      warn(problem_with(node,
                        "the rank of its result depends on the input; the IR has the one that the rest of the model "
                        "needs or declares, and fails on inputs that would give another"));
    } else if (verdict.end != 0) {
      map_both_ways(condition, verdict);
    } else {
      is_undecidable_ = true;
    }
  }
  answers_.clear();
  is_undecidable_ = false;
}

Scope::Verdict Scope::weigh() {
  shared_.nested_trials = shared_.trials == 0 ? 0 : shared_.nested_trials + 1;
  if (shared_.nested_trials > kMostNestedTrials) return {};
  Trial yes(*this, true);
  Trial no(*this, false);
  Names live;
  for (std::size_t end = position_; end < source_.nodes.size();) {
    yes.advance();
    while (yes.position() != no.position()) (yes.position() < no.position() ? yes : no).advance();
    if (yes.failures() != no.failures()) return {.only = yes.failures() < no.failures()};
    for (; end < yes.position(); ++end) {
      live.insert(live.end(), source_.nodes[end].outputs.begin(), source_.nodes[end].outputs.end());
    }
    std::erase_if(live, [&](std::string_view name) { return !is_needed_from(end, name); });

    bool agree = true;
    for (const std::string_view name : live) {
      const Value if_true = yes.value(name);
      const Value if_false = no.value(name);
      const bool suits_true = has_rank_of(if_true, declared(name));
      if (suits_true != has_rank_of(if_false, declared(name)) && if_true.type().shape && if_false.type().shape) {
        return {.only = suits_true};
      }
      agree = agree && can_share_port(if_true, if_false) &&
              (end == source_.nodes.size() || !tells_ranks_apart(if_true, if_false));
    }
    if (agree) return {.end = end, .results = live};
  }
  return {};
}

void Scope::map_both_ways(Value condition, const Verdict& verdict) {
  std::unordered_set<std::string> defined{""};
  std::unordered_map<std::string, std::size_t> places;
  Values captured;
  for (std::size_t index = position_; index < verdict.end; ++index) {
    const frontend::Node& node = source_.nodes[index];
    for (const std::string& name : names_read_by(node)) {
      if (!defined.insert(name).second) continue;
      places[name] = captured.size();
      captured.push_back(value(name));
    }
    defined.insert(node.outputs.begin(), node.outputs.end());
  }
  const auto build = [&](Builder& body, bool answer, const Values& inner) {
    Scope part(body, *this, answer, [&](std::string_view name) { return inner[places.at(std::string(name))]; });
    while (part.position_ < verdict.end) part.advance();
    Values results;
    for (const std::string_view name : verdict.results) results.push_back(part.result(name));
    return results;
  };
  const std::optional<Values> results = emit_if(builder_, condition, captured, build);
  if (!results) {
    is_undecidable_ = true;
    return;
  }
  for (std::size_t index = 0; index < results->size(); ++index) define(verdict.results[index], (*results)[index]);
  position_ = verdict.end;
}

bool Scope::is_needed_from(std::size_t position, std::string_view name) {
  if (whole_ != nullptr) return whole_->is_needed_from(position, name);
  if (last_reader_.empty()) {
    for (std::size_t index = 0; index < source_.nodes.size(); ++index) {
      for (const std::string& read : names_read_by(source_.nodes[index])) last_reader_[read] = index;
    }
    for (const frontend::ValueInfo& output : source_.outputs) last_reader_[output.name] = source_.nodes.size();
  }
  const auto found = last_reader_.find(std::string(name));
  return !name.empty() && found != last_reader_.end() && found->second >= position;
}

Value Scope::result(std::string_view name) {
  const Value plain = value(name);
  if (!assumed_) return plain;
  const auto checked = [this](Value x) { return x.type().shape ? guarded(builder_, x, assumed_) : x; };
  if (is_tensor(plain)) return checked(plain);
  Values parts = plain.producer().inputs();
  std::ranges::transform(parts, parts.begin(), checked);
  return builder_.emit(plain.producer().op(), parts);
}

}  // namespace onnx2ir::mapping
