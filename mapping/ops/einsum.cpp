// Einsum, as a chain of matrix products.

#include <algorithm>
#include <array>
#include <string>

#include "mapping/ops/families.hpp"

namespace onnx2ir::mapping {
namespace {

/// One character per axis. Those that an ellipsis stands for get codes below the letters', counted from its end.
using Labels = std::string;

constexpr std::string_view kEllipsis = "...";

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that are, or are not, among `others`.
Labels filtered(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](char label) { return has(others, label) != among; });
  return labels;
}
Labels shared(const Labels& labels, const Labels& others) { return filtered(labels, others, true); }
Labels without(const Labels& labels, const Labels& others) { return filtered(labels, others, false); }

Labels ellipsis_labels(std::size_t count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

Labels parse_labels(std::string term, std::size_t ellipsis_rank) {
  const std::size_t dots = term.find(kEllipsis);
  if (dots != std::string::npos) term.erase(dots, kEllipsis.size());
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  require(std::ranges::all_of(term, is_letter), "{} is not a list of axes", quote(term));
  return dots != std::string::npos ? term.insert(dots, ellipsis_labels(ellipsis_rank)) : term;
}

struct Term {
  Value value;
  Labels labels;

  Ints axes_of(const Labels& wanted) const {
    Ints axes;
    for (const char label : wanted) axes.push_back(static_cast<std::int64_t>(labels.find(label)));
    return axes;
  }
  Value arranged(Builder& b, const Labels& order) const {
    return order == labels ? value : b.permute(value, axes_of(order));
  }
  /// With an axis of size 1 for each label that it lacks.
  Value spread_over(Builder& b, const Labels& order) const {
    return b.unsqueeze(arranged(b, shared(order, labels)), Term{{}, order}.axes_of(without(order, labels)));
  }
  Term summed_except(Builder& b, const Labels& needed) const {
    const Ints axes = axes_of(without(labels, needed));
    return axes.empty() ? *this : Term{b.reduce(Reduce::Operation::sum, value, axes, false), shared(labels, needed)};
  }
  /// As [batch..., rows, columns].
  Value as_matrices(Builder& b, const Labels& batch, const Labels& rows, const Labels& columns) const {
    const Value ordered = arranged(b, batch + rows + columns);
    if (rows.size() == 1 && columns.size() == 1) return ordered;
    return b.reshape(ordered, b.concat({b.dims(value, axes_of(batch)), b.dim_product(value, axes_of(rows)),
                                        b.dim_product(value, axes_of(columns))}));
  }
};

/// A repeated label stands for a diagonal.
Term without_repeats(Builder& b, Term term) {
  for (const char label : Labels(term.labels)) {
    const auto first = static_cast<std::int64_t>(term.labels.find(label));
    const auto second = static_cast<std::int64_t>(term.labels.rfind(label));
    if (first == second) continue;
    merge(term.value.dim(first), term.value.dim(second), "size");
    Ints others = index_range(0, term.labels.size());
    std::erase_if(others, [&](std::int64_t axis) { return axis == first || axis == second; });
    const Value size = b.dim(term.value, first);
    const Value flat_shape = b.concat({b.dims(term.value, others), b.mul(size, size)});
    others.insert(others.end(), {first, second});
    term.value =
        b.gather(b.reshape(b.permute(term.value, others), flat_shape), b.mul(b.iota(size), b.add(size, 1)), -1);
    term.labels.erase(second, 1).erase(first, 1).push_back(label);
  }
  return term;
}

/// Drops the axes that are only broadcast along the other term's.
Term without_units(Builder& b, const Term& term, const Term& other) {
  Labels units = shared(term.labels, other.labels);
  std::erase_if(units, [&](char label) {
    return term.value.shape()[term.labels.find(label)] != 1 || other.value.shape()[other.labels.find(label)] == 1;
  });
  return {b.squeeze(term.value, term.axes_of(units)), without(term.labels, units)};
}

/// The product of two terms, summed over the labels that are not `needed`.
Term contract(Builder& b, Term left, Term right, const Labels& needed) {
  left = without_units(b, left, right);
  right = without_units(b, right, left);
  left = left.summed_except(b, needed + right.labels);
  right = right.summed_except(b, needed + left.labels);
  const Labels batch = shared(shared(left.labels, right.labels), needed);
  const Labels summed = without(left.labels, needed);
  const Labels rows = without(left.labels, right.labels);
  const Labels columns = without(right.labels, left.labels);
  const Labels result = batch + rows + columns;
  if (summed.empty()) return {b.mul(left.spread_over(b, result), right.spread_over(b, result)), result};
  const Value product =
      b.matmul(left.as_matrices(b, batch, rows, summed), right.as_matrices(b, batch, summed, columns));
  if (rows.size() == 1 && columns.size() == 1) return {product, result};
  return {b.reshape(product,
                    b.concat({b.dims(product, index_range(0, batch.size())), b.dims(left.value, left.axes_of(rows)),
                              b.dims(right.value, right.axes_of(columns))})),
          result};
}

std::vector<Term> parse_terms(std::string_view text, const Values& inputs) {
  require(std::ranges::count(text, ',') + 1 == std::ssize(inputs), "the equation does not suit {}",
          counted(inputs.size(), "input"));
  std::vector<Term> terms;
  for (const Value input : inputs) {
    const std::string term(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(term.size() + 1, text.size()));
    const std::size_t named = std::min(parse_labels(term, 0).size(), input.rank());
    terms.push_back({input, parse_labels(term, input.rank() - named)});
    require(terms.back().labels.size() == input.rank(), "{} does not suit shape {}", quote(term), input.shape());
  }
  return terms;
}

/// Without an arrow the output has the ellipsis, and then the letters that occur once, in alphabetical order.
Labels output_labels(const std::string& equation, const Labels& all) {
  const std::size_t ellipsis_rank = shared(ellipsis_labels(kMaxRank), all).size();
  if (const std::size_t arrow = equation.find("->"); arrow != std::string::npos) {
    Labels output = parse_labels(equation.substr(arrow + 2), ellipsis_rank);
    const auto is_sound = [&](char label) { return has(all, label) && output.find(label) == output.rfind(label); };
    require(std::ranges::all_of(output, is_sound), "the output repeats an axis, or has one that no input has");
    return output;
  }
  Labels singles = without(all, ellipsis_labels(ellipsis_rank));
  std::erase_if(singles, [&all](char label) { return all.find(label) != all.rfind(label); });
  std::ranges::sort(singles);
  return ellipsis_labels(ellipsis_rank) + singles;
}

Values einsum(Builder& b, const OnnxNode& node) {
  std::string equation = node.required<std::string>("equation");
  std::erase(equation, ' ');
  const std::vector<Term> terms = parse_terms(equation.substr(0, equation.find("->")), node.all_inputs());
  Labels remaining;
  for (const Term& term : terms) remaining += term.labels;
  const Labels output = output_labels(equation, remaining);
  Term product;
  for (const Term& term : terms) {
    remaining.erase(0, term.labels.size());
    const Term next = without_repeats(b, term);
    product = product.value ? contract(b, product, next, output + remaining) : next;
  }
  return {product.summed_except(b, output).arranged(b, output)};
}

}  // namespace

std::span<const Row> einsum_rows() {
  static constexpr std::array kRows{Row{"Einsum", {12}, einsum, "MatMul, Permute, Reduce"}};
  return kRows;
}

}  // namespace onnx2ir::mapping
