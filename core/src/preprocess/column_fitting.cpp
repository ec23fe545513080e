#include "core/src/preprocess/column_fitting.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/src/config/defaults.hpp"
#include "core/src/table/profile.hpp"

namespace matchstick::detail {
namespace {

/// The levels that get an input. That is all of them, unless there are too many, or a few common
/// ones stand among many that occur once. Then it is the commonest of those that repeat.
std::vector<Index> levels_to_keep(const Levels& levels, Rules rules) {
  std::vector<Index> kept = all_rows(std::ssize(levels.names));
  if (rules == Rules::version_1 || !(std::ssize(kept) > max_categories ||
                                     (levels.hardly_repeat() && has_common_levels(levels)))) {
    return kept;
  }
  std::erase_if(kept, [&](Index level) { return levels.counts[level] == 1; });
  std::ranges::sort(kept, {}, [&](Index level) { return std::pair(-levels.counts[level], level); });
  kept.resize(std::min(std::ssize(kept), max_categories));
  return kept;
}

/// Fits the mean and deviation, and fills gaps with the mean.
void standardise(Input& input, std::span<const double> values, const Table& table, Index column) {
  const Moments moments = moments_of(values, table, column);
  input.offset = moments.mean;
  input.scale = moments.deviation > 0 ? 1 / moments.deviation : 0;
  input.fill = moments.mean;
}

/// The sorted values without the wild ones. A value is wild if it lies far outside the middle nine
/// tenths of the distinct values. Judging by distinct values spares a column that is mostly zeros,
/// and catches a code such as 999999 however often it occurs.
std::span<const double> without_wild_values(std::span<const double> sorted,
                                            std::span<const double> distinct) {
  constexpr std::size_t min_distinct = 5;
  constexpr double far = 4;  // times the range of the middle
  if (distinct.size() < min_distinct) return sorted;
  const std::size_t tail =
      std::max(distinct.size() / 20, std::min<std::size_t>(distinct.size() / 4, 3));
  const double low = distinct[tail];
  const double high = distinct[distinct.size() - 1 - tail];
  return {std::ranges::lower_bound(sorted, low - far * (high - low)),
          std::ranges::upper_bound(sorted, high + far * (high - low))};
}

/// Gives a date an input for each weekday, month and hour that occurs, where there are several.
void fit_calendar(Input& input, std::span<const double> distinct) {
  const auto varying = [&](double (*part_of)(const double&)) {
    std::set<double> parts;
    for (const double days : distinct) parts.insert(part_of(days));
    return parts.size() > 1 ? std::vector(parts.begin(), parts.end()) : std::vector<double>();
  };
  // In a table with a row for each month, the weekday of the month's first day means nothing.
  const auto starts_month = [](double days) {
    return feature::month_of(days - 1) != feature::month_of(days);
  };
  if (!std::ranges::all_of(distinct, starts_month)) input.weekdays = varying(feature::weekday_of);
  input.months = varying(feature::month_of);
  input.hours = varying(feature::hour_of);
}

}  // namespace

Moments moments_of(std::span<const double> values, const Table& table, Index column) {
  // The sum is of differences from the first value, so that a column far from 0 keeps its digits.
  const auto count = static_cast<double>(values.size());
  double shift = 0;
  for (const double value : values) shift += value - values[0];
  const double mean = values[0] + shift / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  if (!std::isfinite(squares)) {
    reject("{}: the values of {} are too large to scale", table.source, table.column_name(column));
  }
  return {mean, std::sqrt(squares / count)};
}

std::span<const double> tame_values(std::span<const double> sorted,
                                    std::span<const double> distinct, const Table& table,
                                    Index column) {
  // A long tail is informative, so it stays unless it dominates the deviation.
  const std::span<const double> tame = without_wild_values(sorted, distinct);
  const bool are_flattened =
      tame.size() < sorted.size() && 2 * tame.size() > sorted.size() &&
      3 * moments_of(tame, table, column).deviation < moments_of(sorted, table, column).deviation;
  return are_flattened ? tame : sorted;
}

Findings fit_categories(Input& input, const Table& table, Index column, std::span<const Index> rows,
                        Rules rules) {
  const Levels levels = levels_of(table, column, rows, rules);
  std::vector<std::string> names;
  for (const Index level : levels_to_keep(levels, rules))
    names.push_back(normal_spelling(levels.names[level], rules));
  if (names.empty() || std::ssize(names) > max_categories) {
    reject("{}: {} has {} categories, but must have from 1 to {}; name it in data.ignore",
           table.source, table.column_name(column), levels.names.size(), max_categories);
  }
  Findings findings;
  if (names.size() < levels.names.size()) {
    findings.notes.push_back(fmt::format(
        "{}: the commonest {} of its {} categories get an input, and the others count as unseen",
        input.name, names.size(), levels.names.size()));
  }
  if (!levels.merged.empty()) {
    findings.notes.push_back(
        fmt::format("{}: spellings that count as one: {}", input.name, brief_list(levels.merged)));
  }
  std::ranges::sort(names);
  input.kind = Kind::text;
  input.flags_gaps = levels.present() < std::ssize(rows);
  input.set_categories(std::move(names), rules);
  return findings;
}

Findings fit_number(Input& input, const Table& table, Index column, std::span<const Index> rows,
                    bool is_auto, Rules rules) {
  std::vector<double> values = present_values(table, column, rows);
  input.flags_gaps = values.size() < rows.size();
  if (values.empty()) values.push_back(0);
  standardise(input, values, table, column);
  input.low = std::ranges::min(values);
  input.high = std::ranges::max(values);
  input.has_fractions = std::ranges::any_of(values, [](double x) { return x != std::trunc(x); });
  if (!is_auto) return {};

  Findings findings;
  std::ranges::sort(values);
  std::vector<double> distinct;
  std::ranges::unique_copy(values, std::back_inserter(distinct));
  if (rules != Rules::version_1) {
    if (const auto tame = tame_values(values, distinct, table, column);
        tame.size() < values.size()) {
      standardise(input, tame, table, column);
      const double example = tame.back() < values.back() ? values.back() : values.front();
      findings.notes.push_back(
          fmt::format("{}: scaled without {}, such as {}", input.name,
                      counted(std::ssize(values) - std::ssize(tame), "wild value"),
                      input.kind == Kind::date ? date_text(example) : number_text(example)));
    }
    if (input.kind == Kind::date) fit_calendar(input, distinct);
  }
  input.fill = std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
  const bool is_version_1 = rules == Rules::version_1;
  input.soft_clip = is_version_1 ? recipe::version_1::soft_clip : recipe::soft_clip;
  const Index count = std::ssize(distinct);
  const Index rows_needed = is_version_1 ? count * recipe::version_1::rows_per_binned_value
                                         : std::min(count, recipe::max_bins) * recipe::rows_per_bin;
  if (count > 2 && std::ssize(rows) >= rows_needed) findings.values_to_bin = std::move(distinct);
  return findings;
}

Index most_that_fit(std::span<const Index> wanted, Index most, Index room) {
  for (; most >= 2; --most) {
    Index total = 0;
    for (const Index count : wanted) total += std::min(count, most);
    if (total <= room) return most;
  }
  return 0;
}

void place_bins(Input& input, std::span<const double> distinct, Index most) {
  const Index last = std::ssize(distinct) - 1;
  const Index count = std::min(last, most);
  for (Index i = 0; i < count; ++i) {
    input.bins.push_back({distinct[last * i / count], distinct[last * (i + 1) / count]});
  }
}

void measure_bins(Input& input, const Table& table, Index column, std::span<const Index> rows) {
  if (input.bins.empty()) return;
  for (Bin& bin : input.bins) bin.mean = 0;
  for (const Index row : rows) {
    const double value = feature::fill_gap(table(row, column), *input.fill).value;
    for (Bin& bin : input.bins) bin.mean += feature::progress(value, bin.low, bin.high);
  }
  for (Bin& bin : input.bins) bin.mean /= static_cast<double>(rows.size());
}

}  // namespace matchstick::detail
