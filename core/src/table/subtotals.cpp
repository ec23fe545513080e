#include "core/src/table/subtotals.hpp"

#include <ranges>

#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/totals.hpp"

namespace matchstick::detail {
namespace {

/// Returns the position of a cell such as "Subtotal", "Total North" or "North Total".
std::optional<Index> subtotal_label(const Record& record) {
  // Every row comes here, so a search of its whole text rules out nearly all of them first.
  const auto has = [&](std::string_view part) {
    return record.text.find(part) != std::string::npos;
  };
  if (!has("tal") && !has("TAL") && !has("umme")) return std::nullopt;
  for (Index i = 0; i < record.size(); ++i) {
    std::string key = name_key(record[i]);
    std::erase_if(key, [](char c) { return c == ':' || c == '-' || c == '*'; });
    const std::string_view words = " total totals subtotal soustotal totale summe zwischensumme ";
    if (is_listed(key.substr(0, key.find(' ')), words) ||
        is_listed(key.substr(key.rfind(' ') + 1), words)) {
      return i;
    }
  }
  return std::nullopt;
}

std::vector<double> sums_of(std::span<const ColumnBuilder> columns) {
  std::vector<double> sums;
  sums.reserve(columns.size());
  for (const ColumnBuilder& column : columns) sums.push_back(column.tally().sum);
  return sums;
}

/// Whether at least half of a record's numbers are `expected(column's index)`. The others may be
/// rates. Zeros prove nothing, and don't count.
template <class Expected>
bool mostly_agrees(const Record& record, std::span<const ColumnBuilder> columns,
                   const CellFormat& format, const Expected& expected) {
  Index numbers = 0;
  Index agreeing = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const WrittenNumber number(record[columns[i].position()], format);
    if (number.value == 0) continue;
    ++numbers;
    agreeing += number.is_near(expected(i, number.value)) ? 1 : 0;
  }
  return agreeing > 0 && 2 * agreeing >= numbers;
}

}  // namespace

bool Subtotals::is_subtotal(const Record& record, std::span<const ColumnBuilder> columns,
                            Index rows) {
  constexpr Index max_false_alarms = 100;  // After these, the word is just a part of the data.
  if (false_alarms_ >= max_false_alarms) return false;
  const std::optional<Index> label = subtotal_label(record);
  if (!label) return false;
  if (rows == 0) labelled_first_row_ = record;
  if (group_starts_.empty()) group_starts_.push_back({0, std::vector<double>(columns.size())});
  const auto knows_label = [&](const ColumnBuilder& column) {
    return column.position() == *label && column.knows_category(record);
  };
  // In a full row, "Total" alone is a category, as it is beside "Men" and "Women" in a census.
  const bool is_category =
      (name_key(record[*label]) == "total" && record.nonempty() >= layout_.body.width()) ||
      std::ranges::any_of(columns, knows_label);
  if (!is_category) {
    Mark now{rows, sums_of(columns)};
    // One row is too few for the first group, whose "total" could be a like row of data.
    const Index fewest_rows = group_starts_.size() > 1 ? 1 : 2;
    // Groups may be nested, so this one may start after any earlier subtotal.
    for (const Mark& start : std::views::reverse(group_starts_)) {
      const auto sum = [&](std::size_t i, double /*own*/) { return now.sums[i] - start.sums[i]; };
      if (rows - start.rows >= fewest_rows && mostly_agrees(record, columns, layout_.format, sum)) {
        group_starts_.push_back(std::move(now));
        return true;
      }
    }
  }
  ++false_alarms_;
  return false;
}

void Subtotals::check_first_row(std::span<const ColumnBuilder> columns, Index rows) const {
  constexpr Index fewest_rows = 4;
  if (!labelled_first_row_ || rows < fewest_rows) return;
  const std::vector<double> sums = sums_of(columns);
  const auto sum_of_others = [&](std::size_t i, double own) { return sums[i] - own; };
  if (!mostly_agrees(*labelled_first_row_, columns, layout_.format, sum_of_others)) return;
  reject("{} line {}: holds the totals of the rows below it; {} to leave it out", layout_.source,
         labelled_first_row_->line, advice_to_skip(layout_.dialect, labelled_first_row_->line));
}

}  // namespace matchstick::detail
