#include "converter/options/values.hpp"

#include <algorithm>
#include <array>

#include <cmath>
#include "converter/options/syntax.hpp"
#include "ir/xml/net_attributes.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

std::optional<std::int64_t> parse_size(std::string_view word) {
  if (word.empty() || word == "?") return std::nullopt;
  const std::int64_t size = xml::parse_integer(word, "a size");
  require(size >= -1, "size {} is negative", size);
  return size == -1 ? std::nullopt : std::optional(size);
}

void add_dimension(std::string_view word, InputSpec& spec) {
  const std::size_t dots = word.find("..");
  const std::optional<std::int64_t> least = parse_size(word.substr(0, dots));
  const std::optional<std::int64_t> most = dots == std::string_view::npos ? least : parse_size(word.substr(dots + 2));
  require(!least || !most || *least <= *most, "the range {} is empty", quote(word));
  const bool is_fixed = least && least == most;
  const auto text = [](std::optional<std::int64_t> bound) { return bound ? std::to_string(*bound) : ""; };
  spec.shape->push_back(is_fixed ? Dim(*least) : Dim::unknown_size());
  spec.bounds.push_back(is_fixed || (!least && !most) ? "" : text(least) + ".." + text(most));
}

void set_shape(std::string_view text, InputSpec& spec) {
  spec.shape.emplace();
  for (const std::string_view word : syntax::words(text)) add_dimension(word, spec);
  require(spec.shape->size() <= kMaxRank, "rank {} exceeds the limit of {}", spec.shape->size(), kMaxRank);
}

ElementType parse_type(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kLongForms{
      {{"bfloat", "bf"}, {"float", "f"}, {"fp", "f"}, {"uint", "u"}, {"int", "i"}}};
  std::string name = lower_case(text);
  for (const auto& [long_form, short_form] : kLongForms) {
    if (name.starts_with(long_form)) name.replace(0, long_form.size(), short_form);
  }
  const std::optional<ElementType> type = parse_element_type(name == "bool" ? "boolean" : name);
  require(type && *type != ElementType::undefined, "{} is not a type such as f32, i64, u8 or boolean", quote(text));
  return *type;
}

std::vector<std::string> parse_value(std::string_view text) {
  const std::vector<std::string_view> words = syntax::words(syntax::take_group(text, "[(").value_or(text));
  require(!words.empty(), "no value follows '->'");
  return {words.begin(), words.end()};
}

InputSpec parse_spec(std::string_view text) {
  InputSpec spec;
  if (const auto value = syntax::take_after_arrow(text)) spec.value = parse_value(*value);
  std::optional<std::string_view> type = syntax::take_group(text, "{");
  if (const auto shape = syntax::take_group(text, text.starts_with('(') ? "(" : "[")) set_shape(*shape, spec);
  if (!type) type = syntax::take_group(text, "{");
  if (type) spec.element = parse_type(*type);
  spec.name = syntax::name(text);
  return spec;
}

double finite_number(std::string_view word) {
  const double value = parse_number<double>(word).value_or(NAN);
  require(std::fabs(value) <= highest_value(ElementType::f32), "{} is not a finite number", quote(word));
  return value;
}

std::vector<std::string_view> split_axes(std::string_view text) {
  if (const auto listed = syntax::take_group(text, "["); listed && text.empty()) return syntax::words(*listed);
  std::vector<std::string_view> axes;
  for (; !text.empty(); text.remove_prefix(axes.back().size())) {
    axes.push_back(text.substr(0, text.starts_with(Layout::kAnyAxes) ? Layout::kAnyAxes.size() : 1));
  }
  return axes;
}

Layout parse_layout(std::string_view text) { return Layout(split_axes(text)); }

LayoutSpec parse_layout_spec(std::string_view text) {
  LayoutSpec spec;
  std::string_view name = text;
  if (const auto group = syntax::take_group(name, "(")) {
    text = *group;
    spec.name = syntax::name(name);
  } else if (const std::size_t open = text.find('['); open != std::string_view::npos && open < text.find("->")) {
    spec.name = syntax::name(syntax::trimmed(text.substr(0, open)));
    text.remove_prefix(open);
    const bool is_list = text.ends_with(']') && (text.find(',') != std::string_view::npos || spec.name.empty());
    if (!is_list && text.find("]->") == std::string_view::npos) text = syntax::take_group(text, "[").value_or(text);
  }
  if (const auto target = syntax::take_after_arrow(text)) spec.target = parse_layout(*target);
  spec.source = parse_layout(text);
  return spec;
}

}  // namespace

std::vector<InputSpec> parse_input_specs(std::string_view text) {
  std::vector<InputSpec> specs;
  for (const std::string_view item : syntax::items(text)) {
    specs.push_back(parse_spec(item));
    require(specs.back().name.empty() == specs.front().name.empty(), "name all the inputs or none");
  }
  return specs;
}

std::vector<InputSpec> parse_input_shapes(std::string_view text) {
  std::vector<InputSpec> specs = parse_input_specs(text);
  for (const InputSpec& spec : specs) {
    require(spec.name.empty() && spec.shape && !spec.element && !spec.value,
            "{} is not of the form [1,3,224,224],[1,10]", quote(text));
  }
  return specs;
}

std::vector<InputSpec> parse_frozen_inputs(std::string_view text) {
  std::vector<InputSpec> specs = parse_input_specs(text);
  for (const InputSpec& spec : specs) {
    require(spec.value && !spec.name.empty(), "{} is not of the form name->value", quote(text));
  }
  return specs;
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  std::ranges::transform(syntax::items(text), std::back_inserter(names), syntax::name);
  return names;
}

std::int64_t parse_count(std::string_view text) {
  const std::int64_t count = xml::parse_integer(text, "the value");
  require(count > 0, "must be at least 1");
  return count;
}

std::int64_t parse_batch(std::string_view text) {
  const std::int64_t size = xml::parse_integer(text, "the value");
  require(size > 0 || size == -1, "must be at least 1, or -1 for a dynamic batch");
  return size;
}

std::vector<ChannelValues> parse_mean_values(std::string_view text) {
  const bool is_bare = text.find_first_of("[(") == std::string_view::npos;
  std::vector<ChannelValues> lists;
  for (std::string_view item : is_bare ? std::vector{text} : syntax::items(text)) {
    const std::optional<std::string_view> numbers = is_bare ? std::exchange(item, {}) : syntax::take_group(item, "[(");
    ChannelValues& list = lists.emplace_back(ChannelValues{syntax::name(item)});
    for (const std::string_view word : syntax::words(numbers.value_or(""))) list.values.push_back(finite_number(word));
    require(!list.values.empty(), "{} is not of the form name[1,2,3]", quote(text));
    require(list.name.empty() == lists.front().name.empty(), "name all the inputs or none");
  }
  return lists;
}

std::vector<ChannelValues> parse_scale_values(std::string_view text) {
  std::vector<ChannelValues> lists = parse_mean_values(text);
  for (const ChannelValues& list : lists) {
    for (const double value : list.values) require(std::isnormal(static_cast<float>(value)), "cannot divide by 0");
  }
  return lists;
}

double parse_scale(std::string_view text) {
  const std::vector<ChannelValues> lists = parse_scale_values(text);
  require(lists.size() == 1 && lists.front().name.empty() && lists.front().values.size() == 1,
          "must be one number; --scale_values takes more");
  return lists.front().values.front();
}

std::vector<LayoutSpec> parse_layouts(std::string_view text) {
  std::vector<LayoutSpec> specs;
  for (const std::string_view item : syntax::items(text)) {
    specs.push_back(parse_layout_spec(item));
    require(specs.back().name.empty() == specs.front().name.empty(), "name all the layouts' tensors or none");
  }
  return specs;
}

std::vector<LayoutSpec> parse_plain_layouts(std::string_view text) {
  std::vector<LayoutSpec> specs = parse_layouts(text);
  for (const LayoutSpec& spec : specs) require(!spec.target, "only --layout takes '->'");
  return specs;
}

std::optional<StateRequest> parse_state_request(std::string_view text) {
  if (lower_case(text) == "false") return std::nullopt;
  StateRequest request;
  if (lower_case(text) == "true") return request;
  for (const std::string_view item : syntax::items(text)) {
    std::size_t mark = item.find('=');
    while (mark != std::string_view::npos && mark > 0 && item[mark - 1] == '\\') mark = item.find('=', mark + 1);
    require(mark != std::string_view::npos && mark > 0 && mark + 1 < item.size(), "{} is not of the form INPUT=OUTPUT",
            quote(item));
    request.pairs.emplace_back(syntax::name(syntax::trimmed(item.substr(0, mark))),
                               syntax::name(syntax::trimmed(item.substr(mark + 1))));
  }
  return request;
}

std::optional<std::string> state_pairs_of_transform(std::string_view text) {
  const std::optional<std::string_view> arguments = syntax::take_group(text, "[");
  if (!arguments || syntax::trimmed(text) != "MakeStateful") return std::nullopt;
  std::string pairs;
  std::size_t count = 0;
  for (std::size_t open = arguments->find_first_of("'\""); open != std::string_view::npos; ++count) {
    const std::size_t close = arguments->find((*arguments)[open], open + 1);
    require(close != std::string_view::npos, "a quotation mark is not closed");
    if (count > 0) pairs += count % 2 == 0 ? ',' : '=';
    pairs += escaped_name(std::string(arguments->substr(open + 1, close - open - 1)));
    open = arguments->find_first_of("'\"", close + 1);
  }
  require(count > 0 && count % 2 == 0, "write MakeStateful[param_res_names={{'h_in':'h_out'}}]");
  return pairs;
}

}  // namespace onnx2ir
