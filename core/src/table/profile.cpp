#include "core/src/table/profile.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/src/table/cells.hpp"

namespace matchstick::detail {
namespace {

constexpr Index few = 10;

/// Such as "id", "Row No", "customer_id", "PassengerId" or pandas's "Unnamed: 0".
bool is_name_of_an_id(const std::string& name) {
  static const std::set<std::string> words{"id", "index", "idx", "key", "no", "number", "row"};
  const std::string key = name_key(name);
  return words.contains(key.substr(key.find_last_of(" _-.") + 1)) || key.starts_with("unnamed") ||
         name.ends_with("Id") || name.ends_with("ID");
}

/// Whole numbers that all differ are an id if their name says so, or if they count the rows.
bool is_numeric_id(const Table& table, Index column) {
  bool counts = table.rows > 2 * few && (table(0, column) == 0 || table(0, column) == 1);
  for (Index row = 1; counts && row < table.rows; ++row) {
    counts = table(row, column) == table(row - 1, column) + 1;
  }
  if (counts || !is_name_of_an_id(table.fields[column].name)) return counts;
  std::vector<double> values = present_values(table, column, all_rows(table.rows));
  std::ranges::sort(values);
  return std::ssize(values) > few && std::ranges::adjacent_find(values) == values.end() &&
         std::ranges::all_of(values, [](double value) { return value == std::trunc(value); });
}

std::optional<std::string> why_text_is_useless(const Levels& levels) {
  constexpr Index max_unasked = 1000;
  constexpr Index words_in_a_sentence = 5;
  const Index count = std::ssize(levels.names);
  if (count == 1 && std::ranges::count(levels.codes, Levels::gap) == 0) return "constant";
  Index words = count;
  for (const std::string& name : levels.names) words += std::ranges::count(name, ' ');
  if (count > 5 * few && words >= words_in_a_sentence * count) return "free text";
  if (hardly_repeats(levels)) return words > 2 * count ? "free text" : "an id";
  if (count > max_unasked) return fmt::format("{} categories", count);
  return std::nullopt;
}

}  // namespace

std::vector<double> present_values(const Table& table, Index column, std::span<const Index> rows) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const Index row : rows) {
    if (const double value = table(row, column); !std::isnan(value)) values.push_back(value);
  }
  return values;
}

std::vector<Index> level_counts(const Levels& levels) {
  std::vector<Index> counts(levels.names.size());
  for (const std::int32_t code : levels.codes) {
    if (code != Levels::gap) ++counts[code];
  }
  return counts;
}

bool hardly_repeats(const Levels& levels) {
  const Index present = std::ssize(levels.codes) - std::ranges::count(levels.codes, Levels::gap);
  return std::ssize(levels.names) > few && 2 * std::ssize(levels.names) > present;
}

std::optional<std::string> why_useless(const Table& table, Index column,
                                       std::span<const Index> rows) {
  if (std::ranges::all_of(rows, [&](Index row) { return std::isnan(table(row, column)); })) {
    return "empty";
  }
  const Kind kind = table.fields[column].kind;
  if (kind == Kind::text) return why_text_is_useless(levels_of(table, column, rows));
  if (kind == Kind::number && is_numeric_id(table, column)) return "an id";
  return std::nullopt;
}

}  // namespace matchstick::detail
