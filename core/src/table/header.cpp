#include "core/src/table/header.hpp"

#include <cmath>
#include <map>
#include <set>

#include "core/src/table/amounts.hpp"
#include "core/src/table/column_names.hpp"

namespace matchstick::detail {
namespace {

bool is_year(std::string_view cell) {
  const double year = number_in(cell).value_or(0);
  return year >= 1800 && year <= 2200 && year == std::trunc(year);
}

/// The positions of a record's numbers, if they are all years and rise or fall in small steps.
std::vector<Index> run_of_years(const Record& record, const BodyProfile& body) {
  std::vector<Index> positions;
  double last_step = 0;
  for (Index i = 0; i < record.size(); ++i) {
    if (!is_value(body.type_of(record[i]))) continue;
    if (!is_year(record[i])) return {};
    if (!positions.empty()) {
      const double step = *number_in(record[i]) - *number_in(record[positions.back()]);
      if (step == 0 || std::abs(step) > 10 || step * last_step < 0) return {};
      last_step = step;
    }
    positions.push_back(i);
  }
  return positions;
}

/// A run of years is a header if the rows have no such runs. A short one needs more: the rows have
/// no years there, and it is two in a row or stands beside a word that heads numbers.
bool is_header_of_years(const Record& record, const BodyProfile& body) {
  const std::vector<Index> years = run_of_years(record, body);
  if (years.empty()) return false;
  Index rows = 0;
  Index alike = 0;
  for (const Record& other : body.sample()) {
    if (other.line <= record.line || other.text == record.text) continue;
    ++rows;
    const auto has_year = [&](Index i) { return is_year(other[i]); };
    if (std::ranges::all_of(years, has_year) &&
        (years.size() < 3 || !run_of_years(other, body).empty()))
      ++alike;
  }
  const bool are_adjacent = years.size() == 2 && std::abs(*number_in(record[years[0]]) -
                                                          *number_in(record[years[1]])) == 1;
  return 4 * alike <= rows && (years.size() >= 3 || are_adjacent || body.fit(record).misfits > 0);
}

Index distinct_cells(const Record& record) {
  std::set<std::string_view> cells{""};
  for (Index i = 0; i < record.size(); ++i) cells.insert(record[i]);
  return std::ssize(cells) - 1;
}

/// Of two lines that could be the header, the later wins if the earlier is a title or names groups
/// of columns. Otherwise the later one holds units.
bool is_better_header(const Record& later, const Record& earlier) {
  const Index gain = distinct_cells(later) - distinct_cells(earlier);
  Index units = 0;
  for (Index i = 0; i < later.size(); ++i) units += is_unit_name(later[i]) ? 1 : 0;
  if (earlier[0].ends_with(':') || gain > 1) return true;
  return 2 * units <= later.nonempty() &&
         (gain >= 0 && (later.follows_blank || later.filled() > earlier.filled()));
}

/// The index of the header, if it stands above all rows. Lines such as "Year,2024" look like rows,
/// but a few may stand above it if a blank line sets them apart, or they fill at most half the
/// width.
template <class Test>
std::optional<Index> find_header(const BodyProfile& body, const Test& could_be_header) {
  constexpr Index max_title_lines = 100;
  constexpr Index max_lines_like_rows = 10;
  const std::vector<Record>& sample = body.sample();
  std::optional<Index> best;
  Index like_rows = 0;
  for (Index i = 0; i < std::min(std::ssize(sample), max_title_lines); ++i) {
    const Record& record = sample[i];
    if (body.is_wide(record) && record.size() + 1 >= body.width() && could_be_header(record)) {
      if (like_rows > 0 && !record.follows_blank) break;
      if (!best || is_better_header(record, sample[*best])) best = i;
      continue;
    }
    const BodyProfile::Fit fit = body.fit(record);
    const bool is_like_a_row = body.has_value_columns()
                                   ? body.has_row_size(record) && fit.values > fit.misfits
                                   : body.is_row(record);
    if (!is_like_a_row) continue;
    like_rows += body.is_wide(record) ? 1 : 0;
    if (best || body.type_of(record[0]) != CellType::word || body.recurs(record, 0) ||
        like_rows > max_lines_like_rows)
      break;
  }
  return best;
}

}  // namespace

Index HeaderHints::names_in(const Record& record) const {
  std::set<std::string> keys;
  for (Index i = 0; i < record.size() && !expected.empty(); ++i) keys.insert(column_key(record[i]));
  return std::ranges::count_if(expected,
                               [&](const auto& name) { return keys.contains(column_key(name)); });
}

Index find_table_start(const BodyProfile& body, const HeaderHints& hints) {
  const auto has_names = [&](const Record& record) { return hints.has_all_names(record); };
  const auto has_no_values = [&](const Record& record) {
    const BodyProfile::Fit fit = body.fit(record);
    return (fit.values == 0 && fit.misfits > 0) || is_header_of_years(record, body);
  };
  if (hints.header != false) {
    if (const std::optional<Index> named = find_header(body, has_names)) return *named;
    if (const std::optional<Index> plain = find_header(body, has_no_values)) return *plain;
  }

  // With no sure header below it, a short line is a title only if it can't be a damaged row.
  const std::vector<Record>& sample = body.sample();
  const auto start = std::ranges::find_if(sample, [&](const Record& record) {
    return body.is_wide(record) || is_value(body.type_of(record[0])) ||
           (hints.header == false && body.has_row_size(record));
  });
  if (start == sample.end()) return 0;
  for (const Record& record : std::span(sample.begin(), start)) {
    const bool is_apart =
        start->follows_blank || (record.filled() == 1 && body.is_prose(record, 0));
    if (is_apart && body.fit(record).values == 0 && !body.recurs(record, 0)) continue;
    reject(
        "{} line {}: may be a title or a damaged row; if the table starts on line {}, set "
        "data.skip_rows to {}",
        hints.source, record.line, start->line, start->line - 1);
  }
  return start - sample.begin();
}

bool is_header(const Record& first, const BodyProfile& body, const HeaderHints& hints) {
  if (hints.header) return *hints.header;
  if (hints.has_all_names(first) || is_header_of_years(first, body)) return true;
  std::optional<std::string_view> name;
  Index values = 0;
  Index counting = 0;
  bool counts_above_others = false;  // such as fractions or words
  bool recurs = false;
  for (Index i = 0; i < first.size(); ++i) {
    const CellType type = body.type_of(first[i]);
    if (type == CellType::gap) continue;
    if (body.is_misfit(first, i)) {
      name = name.value_or(first[i]);
    } else if (is_value(type)) {
      ++values;
    } else {
      recurs = recurs || (!name && body.recurs(first, i));
    }
    if (first[i] != fmt::to_string(counting)) continue;
    ++counting;
    const auto is_whole = [](std::string_view cell) {
      return !cell.empty() && std::ranges::all_of(cell, is_digit);
    };
    counts_above_others = counts_above_others ||
                          (body.sample().size() > 5 && !body.any_other_row(first, i, is_whole));
  }
  if (counting > 1 && counting == values &&
      counting + 1 >= first.filled()) {  // as pandas writes it
    if (counts_above_others && (counting > 2 || !body.recurs(first, first.filled() - 1)))
      return true;
    if (counting > 2) {
      reject(
          "{} line {}: counts 0, 1, 2 and so on, so it may be a header or a row; set data.header "
          "to true or false",
          hints.source, first.line);
    }
  }
  if (name && values > 0 && hints.names_in(first) == 0) {
    reject(
        "{} line {}: {} stands among numbers, so this may be a header or a faulty row; set "
        "data.header to true or false",
        hints.source, first.line, in_quotes(*name));
  }
  return name || (values == 0 && !recurs);
}

bool lacks_row_names(const Record& header, std::span<const Record> rows) {
  const Index size = usual_size(rows).first;
  if (size != header.size() + 1 || (size == 2 && !header.text.starts_with('"'))) return false;
  std::set<std::string_view> names;
  bool fills_last_cell = false;
  for (const Record& row : rows) {
    if (row.size() != size) continue;
    if (row[0].empty() || !names.insert(row[0]).second) return false;
    // If the names aren't quoted as R quotes them, the header's last name may be the lost one.
    const bool is_fraction = number_in(row[0]) && !std::ranges::all_of(row[0], is_digit);
    const std::string first_name = name_key(header[0]);
    const bool names_a_key =
        first_name.ends_with("id") || is_listed(first_name, " name date time index no key row ");
    if (!row.text.starts_with('"') && (is_fraction || names_a_key)) return false;
    fills_last_cell = fills_last_cell || row.filled() == size;
  }
  return fills_last_cell && (names.size() > 2 || rows[0].text.starts_with('"'));
}

std::vector<std::string> number_repeated_names(std::vector<std::string>& names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, Index> last_suffix;
  std::vector<std::string> repeated;
  for (std::string& name : names) {
    const auto [entry, is_new] = last_suffix.try_emplace(name, 0);
    if (is_new) continue;
    if (entry->second == 0) repeated.push_back(name);
    do {
      name = fmt::format("{}.{}", entry->first, ++entry->second);
    } while (!taken.insert(name).second);
  }
  return repeated;
}

bool is_units_row(const Record& record, const BodyProfile& body, bool follows_one) {
  if (record.size() + 1 < body.width() || body.fit(record).values > 0) return false;
  std::set<std::string_view> words;
  bool has_unit = false;
  for (Index i = 0; i < record.size(); ++i) {
    if (body.type_of(record[i]) == CellType::gap) continue;
    if (body.recurs(record, i)) return false;  // It has a category, or an unknown mark of a gap.
    if (!body.is_misfit(record, i) || is_digit(record[i][0])) continue;  // 4O is a typing error.
    words.insert(record[i]);
    has_unit = has_unit || is_unit_name(record[i]);
  }
  return has_unit || words.size() > 1 || (follows_one && words.contains(record[0]));
}

}  // namespace matchstick::detail
