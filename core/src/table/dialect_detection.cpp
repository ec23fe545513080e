#include "core/src/table/dialect_detection.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/src/table/amounts.hpp"
#include "core/src/table/body_profile.hpp"

namespace matchstick::detail {
namespace {

/// Whether a column has several numbers such as 1,234, and also whole ones such as 987. With a
/// decimal comma those would be written 987,000.
bool has_thousands(std::span<const Record> sample, Index column) {
  std::set<std::string_view> grouped;
  std::set<std::string_view> whole;
  for (const Record& record : sample) {
    const std::optional<Amount> amount = split_amount(record[column]);
    if (!amount || amount->digits.size() < 2) continue;
    (amount->digits.find(',') != std::string_view::npos ? grouped : whole).insert(amount->digits);
  }
  return grouped.size() >= 3 && whole.size() >= 2 &&
         std::ranges::all_of(whole, [](auto digits) { return digits.size() <= 3; });
}

bool is_date_or_amount(std::string_view cell) {
  const std::optional<Amount> amount = split_amount(cell);
  return amount ? amount->kind != UnitKind::none && amount->kind != UnitKind::letters
                : parse_moment(cell).has_value();
}

}  // namespace

void take_sample(Lines& lines, const Dialect& dialect, Index lines_above, std::size_t most,
                 std::vector<Record>& sample) {
  Records records(lines, dialect, lines_above);
  Record record;
  for (std::size_t bytes = 0;
       sample_has_room(sample.size(), bytes, most) && records.read(record);) {
    if (record.has_only_separators) continue;
    sample.push_back(record);
    bytes += record.text.size();
  }
}

char find_delimiter(Lines& lines, Dialect dialect, Index lines_above) {
  std::pair best{0.0, ','};
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    dialect.delimiter = delimiter;
    std::vector<Record> sample;
    double faults = 0;
    try {
      take_sample(lines, dialect, lines_above, 100, sample);
    } catch (const InputError&) {
      faults = 1;  // if this delimiter wins, the fault comes up again
    }
    const auto [size, regular] = usual_size(sample);
    if (size < 2) continue;
    double cells = 0;
    double numbers = 0;
    Index whole_values = 0;
    for (const Record& record : sample) {
      for (Index i = 0; i < record.filled(); ++i, ++cells) {
        const bool is_number = number_in(record[i]) || marked_number(record[i], ',');
        numbers += is_number || (delimiter != ' ' && is_date_or_amount(record[i])) ? 1 : 0;
      }
      const std::string_view line =
          std::string_view(record.text).substr(0, record.text.find_first_of("\r\n"));
      whole_values += delimiter == ' ' && is_date_or_amount(line) ? 1 : 0;
    }
    if (2 * whole_values > std::ssize(sample)) continue;  // It is one column, such as of "5 kg".
    const double regularity = static_cast<double>(regular) / (std::ssize(sample) + faults);
    // Text has spaces of its own, so they compete with the others only among numbers.
    const double handicap = delimiter != ' ' ? 0 : numbers / cells > 0.8 ? 0.01 : 0.5;
    const double score = regularity + numbers / cells / 4 - handicap;
    if (score > best.first && (delimiter != ' ' || regularity > 0.5)) best = {score, delimiter};
  }
  return best.second;
}

std::optional<char> find_decimal(std::span<const Record> sample, char delimiter,
                                 std::optional<char> trained, const std::string& source) {
  constexpr Index enough_votes = 1000;
  Index for_points = 0;
  Index for_commas = 0;
  bool has_dollars = false;  // or pounds or yen, which go with a decimal point
  std::optional<std::pair<const Record*, Index>> doubt;
  for (const Record& record : sample) {
    for (Index i = 0; i < record.size() && for_points + for_commas < enough_votes; ++i) {
      if (std::ranges::none_of(record[i], [](char c) { return c == '.' || c == ','; })) continue;
      const std::optional<Amount> amount = split_amount(record[i]);
      if (!amount || !(amount->unit.empty() || amount->has_sure_unit())) continue;
      const bool has_comma = amount->digits.find(',') != std::string_view::npos;
      const std::optional<double> by_point = marked_number(amount->digits, '.');
      const std::optional<double> by_comma = marked_number(amount->digits, ',');
      for_points += by_point && !by_comma ? 1 : 0;
      for_commas += by_comma && !by_point && (has_comma || !amount->unit.empty()) ? 1 : 0;
      if (!by_point || !by_comma || by_point == by_comma) continue;
      const bool is_in_euros = amount->unit == "€" && delimiter != ',';
      if (!doubt && (has_comma || delimiter == ';' || is_in_euros || trained == ','))
        doubt = {&record, i};
      has_dollars = has_dollars || (has_comma && is_listed(amount->unit, " $ us$ usd £ gbp ¥ ₹ "));
    }
  }
  if (for_points + for_commas > 0) return for_commas > for_points ? ',' : '.';
  if (!doubt) return std::nullopt;
  if (trained) return trained;
  const auto [record, column] = *doubt;
  if (has_dollars || (delimiter != ';' && has_thousands(sample, column))) return '.';
  reject(
      R"({} line {}: {} may have a decimal mark or a thousands separator; set data.decimal to "." or ",")",
      source, record->line, in_quotes((*record)[column]));
}

std::string describe(const Dialect& dialect) {
  const std::map<char, std::string> names{
      {',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "pipes"}, {' ', "spaces"}};
  const auto name = names.find(*dialect.delimiter);
  const std::string encoding = dialect.encoding.value_or(Dialect::usual_encoding);
  return fmt::format("separated by {}, with {}{}{}",
                     name != names.end() ? name->second : in_quotes({&*dialect.delimiter, 1}),
                     dialect.decimal == ',' ? "decimal commas and " : "",
                     *dialect.header ? "a header" : "no header",
                     encoding == Dialect::usual_encoding ? "" : ", in " + encoding);
}

std::string advice_to_skip(const Dialect& dialect, Index line) {
  std::vector<Index> lines;
  for (Index i = 1; i <= dialect.skipped_at_top; ++i) lines.push_back(i);
  lines.insert(lines.end(), dialect.skipped_lines.begin(), dialect.skipped_lines.end());
  lines.push_back(line);
  return fmt::format("set data.skip_rows to [{}]", fmt::join(lines, ","));
}

}  // namespace matchstick::detail
