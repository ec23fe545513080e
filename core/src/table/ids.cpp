#include "core/src/table/ids.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/src/table/profile.hpp"

namespace matchstick::detail {
namespace {

using Words = std::set<std::string, std::less<>>;

/// A name's words in lower case. "PassengerId" and "PASSENGER_ID" both give passenger and id.
std::vector<std::string> words_of(const std::string& name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string> words;
  char before = ' ';
  const auto in_word = [&](char c) { return is_lower(c) || is_upper(c) || (c & 0x80) != 0; };
  for (const char c : name) {
    if (c == '#') words.emplace_back("no");
    if (in_word(c)) {
      if (!in_word(before) || (is_lower(before) && is_upper(c))) words.emplace_back();
      words.back() += c;
    }
    before = c;
  }
  std::ranges::transform(words, words.begin(), name_key);
  return words;
}

/// The things that business tables number.
const Words& entities() {
  static const Words words{
      "account", "acct",        "applicant",  "application", "booking", "card",
      "case",    "claim",       "client",     "contract",    "cust",    "customer",
      "device",  "emp",         "employee",   "invoice",     "item",    "line",
      "loan",    "member",      "obs",        "observation", "order",   "participant",
      "patient", "person",      "phone",      "policy",      "product", "receipt",
      "record",  "reservation", "respondent", "row",         "sample",  "serial",
      "session", "shipment",    "speaker",    "store",       "student", "subject",
      "ticket",  "transaction", "txn",        "user"};
  return words;
}

/// Whether a name is that of a quantity which may rise by one from row to row.
bool names_a_quantity(const std::string& name) {
  static const Words quantities{
      "age",    "amount",    "annee",  "anno",        "année",    "año",       "cycle",    "date",
      "day",    "depth",     "dia",    "distance",    "dose",     "día",       "epoch",    "height",
      "hour",   "iteration", "jahr",   "jour",        "length",   "level",     "minute",   "mois",
      "monat",  "month",     "period", "price",       "quantity", "quarter",   "second",   "size",
      "speed",  "step",      "temp",   "temperature", "time",     "timestamp", "timestep", "week",
      "weight", "woche",     "year",   "yr"};
  const auto is_quantity = [](std::string_view word) {
    return quantities.contains(word) ||
           (word.ends_with('s') && quantities.contains(word.substr(0, word.size() - 1)));
  };
  // A capital X is what R calls its row names when it reads them back.
  return name == "x" || name == "t" || std::ranges::any_of(words_of(name), is_quantity);
}

/// Whether a name is like "id", "Row No", "customer_id", "order_number" or pandas's "Unnamed: 0".
/// "reynolds_number", "price_index" and the gas "NO2" are not.
bool names_an_id(const std::string& name) {
  static const Words anywhere{"guid", "id", "idx", "rownames", "unnamed", "uuid"};
  static const Words at_the_end{"key", "no", "nr", "pk", "ref", "row", "sku"};
  static const Words after_an_entity{"code", "index", "num", "number"};
  const std::vector<std::string> words = words_of(name);
  if (words.empty()) return name.empty();
  // These are pandas's names for a second column of row numbers, and for its index in Parquet.
  if (name == "level_0" || name.starts_with("__index_level_")) return true;
  const std::string& last = words.back();
  if (std::ranges::any_of(words, [](const auto& word) { return anywhere.contains(word); }) ||
      (last.ends_with("id") && entities().contains(last.substr(0, last.size() - 2)))) {
    return true;
  }
  if (names_a_quantity(name) || name_key(name).find("no2") != std::string::npos) return false;
  return at_the_end.contains(last) ||
         (after_an_entity.contains(last) &&
          (words.size() == 1 || entities().contains(words[words.size() - 2])));
}

/// Whether a name is only that of a thing which tables number, such as "Invoice".
bool names_an_entity(const std::string& name) {
  const std::vector<std::string> words = words_of(name);
  return words.size() == 1 && entities().contains(words[0]);
}

/// Whether the values count up or down from row to row. Rows may have been deleted, and the count
/// may repeat a value or start again here and there.
bool counts_rows(std::span<const double> values) {
  constexpr Index min_rows = 20;
  constexpr double longest_skip = 10;
  const Index steps = std::ssize(values) - 1;
  return steps >= min_rows && std::ranges::any_of(std::array{1.0, -1.0}, [&](double direction) {
           Index ones = 0;
           Index skips = 0;
           for (Index i = 0; i < steps; ++i) {
             const double step = direction * (values[i + 1] - values[i]);
             ones += step == 1 ? 1 : 0;
             skips += step > 1 && step <= longest_skip ? 1 : 0;
           }
           return 2 * ones >= steps && 10 * (ones + skips) >= 9 * steps;
         });
}

bool are_whole(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return value == std::trunc(value); });
}

}  // namespace

bool is_row_label(const Table& table, Index column) {
  constexpr Index few = 10;
  constexpr Index max_restarts = 4;  // a count that starts again more often is a cycle, like hours
  if (!table.fields[column].notation.unit.empty()) return false;
  const std::string& name = table.fields[column].name;
  std::vector<double> values = present_values(table, column, all_rows(table.rows));
  if (!are_whole(values)) return false;
  const bool counts = counts_rows(values);
  const bool is_named =
      names_an_id(name) || (names_an_entity(name) && std::ranges::is_sorted(values));
  if (!is_named && (!counts || names_a_quantity(name))) return false;
  if (is_named && counts) return true;
  std::ranges::sort(values);
  const Index distinct = std::unique(values.begin(), values.end()) - values.begin();
  const Index rows_per_value = counts ? max_restarts + 1 : 2;
  return distinct > few && distinct * rows_per_value > std::ssize(values);
}

bool is_repeated_id(const Table& table, Index column, std::span<const Index> rows) {
  constexpr Index few = 10;
  constexpr Index many = 50;
  const Field& field = table.fields[column];
  const std::vector<std::string> words = words_of(field.name);
  const bool is_named = names_an_id(field.name) || names_an_entity(field.name) ||
                        (words.size() == 2 && entities().contains(words[0]) && words[1] == "name");
  if (field.kind != Kind::text &&
      !(field.kind == Kind::number && is_named && are_whole(present_values(table, column, rows)))) {
    return false;
  }
  const Levels levels = levels_of(table, column, rows);
  const Index count = std::ssize(levels.names);
  const auto is_code = [](const std::string& text) {
    return text.find(' ') == std::string::npos && std::ranges::any_of(text, is_digit) &&
           !number_in(text);
  };
  const bool repeats = 10 * count < 8 * levels.present();
  return repeats &&
         (is_named ? count > few : count > many && std::ranges::all_of(levels.names, is_code));
}

}  // namespace matchstick::detail
