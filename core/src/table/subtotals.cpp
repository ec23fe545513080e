#include "core/src/table/subtotals.hpp"

#include <ranges>
#include <utility>

#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/totals.hpp"

namespace matchstick::detail {
namespace {

/// A cell such as "Subtotal", "Total North" or "North (total)".
struct SubtotalLabel {
  Index position;
  std::string group;  ///< The `name_key` of its other words.
};

std::optional<SubtotalLabel> subtotal_label(const Record& record) {
  // Every row comes here, so a search of its whole text rules out nearly all of them first.
  const auto has = [&](std::string_view part) {
    return record.text.find(part) != std::string::npos;
  };
  if (std::ranges::none_of(std::array{"tal", "TAL", "umme", "Sum", "rgebnis"}, has))
    return std::nullopt;
  constexpr std::string_view words =
      " total totals subtotal soustotal totale sum summe zwischensumme ergebnis ";
  const auto is_word = [&](std::string word) {
    std::erase_if(word,
                  [](char c) { return std::string_view(":-*()").find(c) != std::string::npos; });
    return is_listed(word, words);
  };
  for (Index i = 0; i < record.size(); ++i) {
    const std::string key = name_key(record[i]);
    const std::size_t first_space = key.find(' ');
    const std::size_t last_space = key.rfind(' ');
    if (first_space == std::string::npos) {
      if (is_word(key)) return SubtotalLabel{i, ""};
    } else if (is_word(key.substr(0, first_space))) {
      return SubtotalLabel{i, key.substr(first_space + 1)};
    } else if (is_word(key.substr(last_space + 1))) {
      return SubtotalLabel{i, key.substr(0, last_space)};
    }
  }
  return std::nullopt;
}

/// Whether a labelled record could as well be a row about a thing such as "Colgate Total". It then
/// fills every column, and its label names no group of the first rows.
bool looks_like_data(const Record& record, const SubtotalLabel& label, const BodyProfile& body) {
  return record.nonempty() >= body.width() && !label.group.empty() &&
         !body.any_other_row(record, label.position,
                             [&](std::string_view cell) { return name_key(cell) == label.group; });
}

std::vector<double> sums_of(std::span<const ColumnBuilder> columns) {
  std::vector<double> sums;
  sums.reserve(columns.size());
  for (const ColumnBuilder& column : columns) sums.push_back(column.tally().sum);
  return sums;
}

/// Whether at least half of a record's numbers, and at least `fewest`, are `expected(column's
/// index, number)`. The others may be rates. Zeros prove nothing, and don't count.
template <class Expected>
bool mostly_agrees(const Record& record, std::span<const ColumnBuilder> columns,
                   const CellFormat& format, Index fewest, const Expected& expected) {
  Index numbers = 0;
  Index agreeing = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const WrittenNumber number(record[columns[i].position()], format);
    if (number.value == 0) continue;
    ++numbers;
    agreeing += number.is_near(expected(i, number.value)) ? 1 : 0;
  }
  return agreeing >= fewest && 2 * agreeing >= numbers;
}

}  // namespace

bool Subtotals::is_subtotal(const Record& record, std::span<const ColumnBuilder> columns,
                            Index rows) {
  constexpr Index max_false_alarms = 100;  // After these, the word is just a part of the data.
  if (false_alarms_ >= max_false_alarms) return false;
  const std::optional<SubtotalLabel> label = subtotal_label(record);
  if (!label) return false;
  check_heading(std::exchange(latest_heading_, {}), columns, rows);
  if (group_starts_.empty()) group_starts_.push_back({0, std::vector<double>(columns.size())});
  const bool is_first = group_starts_.size() == 1;
  // One sum can agree by chance, as a quantity of 2 does below two of 1.
  const Index fewest_sums = is_first && looks_like_data(record, *label, layout_.body) ? 2 : 1;
  const Heading heading{record, {rows, sums_of(columns)}, fewest_sums};
  if (rows == 0) first_heading_ = heading;
  const auto knows_label = [&](const ColumnBuilder& column) {
    return column.position() == label->position && column.knows_category(record);
  };
  // In a full row, "Total" alone is a category, as it is beside "Men" and "Women" in a census.
  const bool is_category =
      (name_key(record[label->position]) == "total" && record.nonempty() >= layout_.body.width()) ||
      std::ranges::any_of(columns, knows_label);
  if (!is_category) {
    const Mark& now = heading.mark;
    // One row is too few for the first group, whose "total" could be a like row of data.
    const Index fewest_rows = is_first ? 2 : 1;
    // Groups may be nested, so this one may start after any earlier subtotal.
    for (const Mark& start : std::views::reverse(group_starts_)) {
      const auto sum = [&](std::size_t i, double /*own*/) { return now.sums[i] - start.sums[i]; };
      if (rows - start.rows >= fewest_rows &&
          mostly_agrees(record, columns, layout_.format, fewest_sums, sum)) {
        group_starts_.push_back(now);
        return true;
      }
    }
    latest_heading_ = heading;
  }
  ++false_alarms_;
  return false;
}

void Subtotals::finish(std::span<const ColumnBuilder> columns, Index rows) const {
  check_heading(first_heading_, columns, rows);
  check_heading(latest_heading_, columns, rows);
}

void Subtotals::check_heading(const std::optional<Heading>& heading,
                              std::span<const ColumnBuilder> columns, Index rows) const {
  constexpr Index fewest_rows = 4;
  if (!heading || rows - heading->mark.rows < fewest_rows) return;
  const std::vector<double> sums = sums_of(columns);
  const auto sum_below = [&](std::size_t i, double own) {
    return sums[i] - heading->mark.sums[i] - own;
  };
  const Record& record = heading->record;
  if (!mostly_agrees(record, columns, layout_.format, heading->fewest_sums, sum_below)) return;
  reject("{} line {}: holds the totals of the rows below it; {} to leave it out", layout_.source,
         record.line, advice_to_skip(layout_.dialect, record.line));
}

}  // namespace matchstick::detail
