#include "core/src/export/columns.hpp"

#include <utf8proc.h>

#include <functional>
#include <set>
#include <typeindex>

#include "core/src/support/category_key.hpp"

namespace matchstick::detail {
namespace {

using TracedValue = feature::Filled<Expression>;

/// All the network's inputs that share a formula. They are traced together, with a vector for each
/// parameter, so that the graph doesn't grow with the number of columns.
struct FeatureGroup {
  std::function<Expression(const TracedValue&, const std::vector<Expression>&)> formula;
  std::vector<std::vector<double>> parameters;
  std::vector<Index> columns;
  std::vector<double> weights;
  std::vector<Index> slots;  ///< the positions among the network's inputs

  template <class Formula, std::size_t... I>
  void set_formula(Formula traced, std::index_sequence<I...> /*parameters*/) {
    parameters.resize(sizeof...(I));
    formula = [traced](const TracedValue& x, const auto& vectors) {
      return traced(x, vectors[I]...);
    };
  }
};

/// The text with its accents as combining marks.
std::string decomposed(const std::string& text) {
  const std::unique_ptr<std::uint8_t, void (*)(void*)> bytes(
      utf8proc_NFD(reinterpret_cast<const std::uint8_t*>(text.c_str())), std::free);
  return bytes ? reinterpret_cast<const char*>(bytes.get()) : text;
}

std::string in_capitals(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

/// An exported model compares bytes, so it gets a table of the spellings that training saw and of
/// other likely ones. Those matter most for a model of format version 1, which recorded none.
std::set<std::string> likely_spellings(const Input& input, const std::vector<std::string>& marks) {
  constexpr std::size_t max_code_digits = 10;
  constexpr std::size_t max_padded_codes = 1000;
  std::set<std::string> bare{"",      "True", "TRUE", "False", "FALSE", "true",
                             "false", "0",    "1",    "0.0",   "1.0"};
  for (const auto* texts : {&input.categories, &marks}) {
    for (const std::string& text : *texts) {
      bare.insert({text, category_key(text, input.rules), decomposed(text), in_capitals(text)});
      if (!number_in(text)) continue;
      const std::string shortest = normal_spelling(text, Rules::version_1);
      bare.insert({shortest, shortest + ".0", text + ".00", text + "0", "+" + text});
      if (input.rules != Rules::version_1 || texts->size() > max_padded_codes) continue;
      for (std::string code = "0" + text; code.size() <= max_code_digits; code.insert(0, "0")) {
        bare.insert(code);
      }
    }
  }
  std::set<std::string> all;
  for (const std::string& text : bare) all.insert({text, " " + text, text + " ", " " + text + " "});
  for (const auto& [text, value] : input.spellings) all.insert(text);
  return all;
}

/// Looks up each spelling's value as prediction finds it.
Expression trace_category(const Input& input, const Expression& text,
                          const std::vector<std::string>& marks) {
  const CellFormat format('.', false, marks);
  std::vector<std::string> keys;
  std::vector<double> values;
  for (const std::string& spelling : likely_spellings(input, marks)) {
    const double value = input.category_value(spelling, format);
    if (value < 0) continue;
    keys.push_back(spelling);
    values.push_back(value);
  }
  return cast(look_up(text, std::move(keys), std::move(values)), ValueType::float64);
}

/// The value of each column, as `Input::encode` takes it.
Expression trace_values(const Preprocessor& preprocessor, ValueType number_type) {
  const std::vector<std::string> marks = preprocessor.gap_marks();
  const Index texts = std::ranges::count(preprocessor.inputs, Kind::text, &Input::kind);
  const Index numbers = std::ssize(preprocessor.inputs) - texts;
  std::vector<Expression> parts;
  if (numbers > 0) {
    Expression number(Term{Operation::input, number_type, numbers});
    const CellFormat format('.', false, marks);
    for (const double mark : format.gap_numbers()) number = where(equal(number, mark), NAN, number);
    parts.push_back(cast(number, ValueType::float64));
  }
  const Expression text(Term{Operation::input, ValueType::text, texts});
  std::vector<Index> order;
  for (Index next_number = 0, next_text = 0; const Input& input : preprocessor.inputs) {
    if (input.kind == Kind::text) {
      parts.push_back(trace_category(input, pick(text, {next_text}), marks));
    }
    order.push_back(input.kind == Kind::text ? numbers + next_text++ : next_number++);
  }
  return pick(join(parts), order);
}

}  // namespace

Expression trace_columns(const Preprocessor& preprocessor, ValueType number_type) {
  std::map<std::pair<std::type_index, Index>, FeatureGroup> groups;
  std::vector<double> fills;
  Index width = 0;
  for (const Input& input : preprocessor.inputs) {
    input.for_each_feature([&]<class Formula>(const Formula& formula, auto... parameters) {
      // An effect has a table of its own, and so a group of its own.
      constexpr bool is_effect = std::is_same_v<Formula, feature::Effect>;
      FeatureGroup& group = groups[{typeid(Formula), is_effect ? width : 0}];
      if constexpr (is_effect) {
        group.formula = [=](const TracedValue& x, const auto& /*vectors*/) {
          return formula(x, parameters...);
        };
      } else {
        group.set_formula(formula, std::make_index_sequence<sizeof...(parameters)>());
        [[maybe_unused]] auto list = group.parameters.begin();
        (list++->push_back(parameters), ...);
      }
      group.columns.push_back(std::ssize(fills));
      group.weights.push_back(input.weight_of(formula));
      group.slots.push_back(width++);
    });
    fills.push_back(input.fill.value_or(NAN));
  }

  const TracedValue all =
      feature::fill_gap(trace_values(preprocessor, number_type), Expression(fills));
  std::vector<Expression> parts;
  std::vector<Index> order(width);
  for (Index next = 0; const auto& [type, group] : groups) {
    const TracedValue x{pick(all.value, group.columns), pick(all.was_gap, group.columns)};
    const std::vector<Expression> parameters(group.parameters.begin(), group.parameters.end());
    const Expression values = cast(group.formula(x, parameters), ValueType::float64);
    parts.push_back(cast(values * Expression(group.weights), ValueType::float32));
    for (const Index slot : group.slots) order[slot] = next++;
  }
  return pick(join(parts), order);
}

}  // namespace matchstick::detail
