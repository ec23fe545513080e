#include "core/src/table/dialect_detection.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace matchstick::detail {
namespace {

using Sample = std::vector<Record>;

/// Adds records to `sample`, which so keeps those that come before a fault.
void take_sample(Lines& lines, const Dialect& dialect, std::size_t most, Sample& sample) {
  constexpr std::size_t least = 10;
  constexpr std::size_t bytes_per_record = 1000;
  Records records(lines, dialect);
  std::size_t bytes = 0;
  while (sample.size() < least || (sample.size() < most && bytes < most * bytes_per_record)) {
    const Record* record = records.next();
    if (record == nullptr) return;
    sample.push_back(*record);
    bytes += record->text.size() + record->size();
  }
}

/// The commonest number of cells, and how many records have it.
std::pair<Index, Index> usual_size(const Sample& sample) {
  std::map<Index, Index, std::greater<>> counts{{0, 0}};
  for (const Record& record : sample) ++counts[record.size()];
  return *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
}

/// The right delimiter gives rows of one length, and cuts through no numbers.
char find_delimiter(Lines& lines, Dialect dialect) {
  std::pair best{0.0, ','};
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    dialect.delimiter = delimiter;
    Sample sample;
    double faults = 0;
    try {
      take_sample(lines, dialect, 50, sample);
    } catch (const InputError&) {
      faults = 1;  // if this delimiter wins, the fault comes up again
    }
    const auto [size, regular] = usual_size(sample);
    if (size < 2) continue;
    double cells = 0;
    double numbers = 0;
    for (const Record& record : sample) {
      for (Index i = 0; i < record.filled(); ++i, ++cells) {
        numbers += number_in(record[i]) || CellFormat(',', true).number(record[i]) ? 1 : 0;
      }
    }
    const double regularity = static_cast<double>(regular) / (std::ssize(sample) + faults);
    // Text has spaces of its own, so they compete with the others only among numbers.
    const double handicap = delimiter != ' ' ? 0 : numbers / cells > 0.8 ? 0.01 : 0.5;
    const double score = regularity + numbers / cells / 4 - handicap;
    if (score > best.first && (delimiter != ' ' || regularity > 0.5)) best = {score, delimiter};
  }
  return best.second;
}

Index count_names(const Record& record, std::span<const std::string> names) {
  std::set<std::string> keys;
  for (Index i = 0; i < record.size(); ++i) keys.insert(name_key(record[i]));
  return std::ranges::count_if(names,
                               [&](const auto& name) { return keys.contains(name_key(name)); });
}

/// Throws if the table starts further down: where the expected names are, or else the first row
/// that fills more than half of the width.
void check_for_title(const TableLayout& layout, std::span<const std::string> expected,
                     const std::string& source) {
  constexpr std::size_t longest_title = 30;
  const auto top = std::span(layout.sample).first(std::min(layout.sample.size(), longest_title));
  auto start = std::ranges::find_if(top, [&](const Record& record) {
    return !expected.empty() && count_names(record, expected) == std::ssize(expected);
  });
  if (start == top.end() || layout.dialect.header == false) {
    const Index size = usual_size(layout.sample).first;
    Index width = 0;
    for (const Record& record : top) {
      if (record.size() == size) width = std::max(width, record.filled());
    }
    start = std::ranges::find_if(top, [&](const Record& record) {
      return 2 * record.filled() > width || layout.format.number(record[0]) ||
             (record.size() == size && layout.dialect.header == false);
    });
  }
  if (start == top.begin() || start == top.end()) return;
  reject(
      "{} line {}: looks like a title above the table, which starts on line {}; set "
      "data.skip_rows to {}",
      source, top[0].line, start->line, start->line - 1);
}

/// A header has text where the rows below have numbers, and its cells don't recur.
bool find_header(const TableLayout& layout, std::span<const std::string> expected,
                 const std::string& source) {
  const Record& first = layout.sample[0];
  const Index known = count_names(first, expected);
  if (known > 0 && known == std::ssize(expected)) return true;
  const auto is_value = [&](std::string_view cell) {
    return layout.format.number(cell) || date_in(cell);
  };
  std::optional<std::string_view> name;
  Index values = 0;
  Index counting = 0;
  bool recurs = false;
  for (Index i = 0; i < first.size(); ++i) {
    if (layout.format.is_gap(first[i]) && !is_value(first[i])) continue;
    Index lead = 0;  // of values over text
    for (const Record& record : std::span(layout.sample).subspan(1)) {
      if (i >= record.size() || layout.format.is_gap(record[i])) continue;
      lead += is_value(record[i]) ? 1 : -1;
      recurs = recurs || record[i] == first[i];
    }
    values += is_value(first[i]) ? 1 : 0;
    counting += first[i] == fmt::to_string(counting) ? 1 : 0;
    if (lead > 0 && !is_value(first[i]) && !name) name = first[i];
  }
  if (name && values > 0 && known == 0) {
    reject(
        "{} line {}: {} stands among numbers, so this may be a header or a faulty row; set "
        "data.header to true or false",
        source, first.line, in_quotes(*name));
  }
  if (counting > 2 && counting == values && counting + 1 >= first.filled()) {
    reject(
        "{} line {}: counts 0, 1, 2 and so on, so it may be a header or a row; set data.header "
        "to true or false",
        source, first.line);
  }
  return name || (values == 0 && !recurs);
}

void name_columns(TableLayout& layout, const std::string& source) {
  const Record& first = layout.sample[0];
  Index width = 0;
  for (const Record& record : layout.sample) {
    width = std::max(width, std::min(record.filled(), first.size()));
  }
  const bool header = *layout.dialect.header;
  layout.spare_columns = header ? 0 : first.size() - width;
  std::set<std::string> seen;
  for (Index i = 0; i < width; ++i) {
    std::string name = header ? normalized(first[i]) : fmt::to_string(i);
    if (name.empty()) name = fmt::format("unnamed {}", i);
    if (!seen.insert(name).second) {
      reject(
          "{} line {}: two columns are named {}; rename one, or see data.header and "
          "data.skip_rows",
          source, first.line, in_quotes(name));
    }
    layout.names.push_back(std::move(name));
  }
  if (header) layout.sample.erase(layout.sample.begin());
}

}  // namespace

std::optional<char> find_decimal(std::span<const Record> sample, char delimiter,
                                 const std::string& source) {
  const CellFormat points('.', true);
  const CellFormat commas(',', true);
  Index for_points = 0;
  Index for_commas = 0;
  std::string doubt;
  for (const Record& record : sample) {
    for (Index i = 0; i < record.size(); ++i) {
      const std::string_view cell = record[i];
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const bool has_comma = cell.find(',') != std::string_view::npos;
      const bool by_points = points.number(cell).has_value();
      const bool by_commas = commas.number(cell).has_value();
      for_points += by_points && !by_commas ? 1 : 0;
      for_commas += by_commas && !by_points && has_comma ? 1 : 0;
      if (by_points && by_commas && (has_comma || delimiter == ';') && doubt.empty()) {
        doubt = fmt::format("{} line {}: {}", source, record.line, in_quotes(cell));
      }
    }
  }
  if (for_points + for_commas > 0) return for_commas > for_points ? ',' : '.';
  if (doubt.empty()) return std::nullopt;
  reject(R"({} may have a decimal mark or a thousands separator; set data.decimal to "." or ",")",
         doubt);
}

TableLayout detect_layout(Lines& lines, Dialect dialect,
                          std::span<const std::string> expected_names) {
  const std::string& source = lines.source();
  if (!dialect.delimiter) dialect.delimiter = find_delimiter(lines, dialect);
  if (!dialect.missing) dialect.missing = usual_gap_marks();
  Sample sample;
  take_sample(lines, dialect, 1000, sample);
  if (sample.empty()) reject("{}: is empty", source);
  if (!dialect.decimal) dialect.decimal = find_decimal(sample, *dialect.delimiter, source);
  // Unless the decimal mark is known, a later 1,234 must be an error.
  const bool known = dialect.decimal.has_value();
  dialect.decimal = dialect.decimal.value_or('.');
  const CellFormat format(*dialect.decimal, known, *dialect.missing);

  TableLayout layout{.dialect = std::move(dialect),
                     .format = format,
                     .decimal_is_known = known,
                     .sample = std::move(sample)};
  check_for_title(layout, expected_names, source);
  if (!layout.dialect.header) layout.dialect.header = find_header(layout, expected_names, source);
  name_columns(layout, source);
  return layout;
}

std::string describe(const Dialect& dialect) {
  const std::map<char, std::string> names{
      {',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "pipes"}, {' ', "spaces"}};
  const auto name = names.find(*dialect.delimiter);
  return fmt::format("separated by {}, with {}{}",
                     name != names.end() ? name->second : in_quotes({&*dialect.delimiter, 1}),
                     dialect.decimal == ',' ? "decimal commas and " : "",
                     *dialect.header ? "a header" : "no header");
}

std::string advice_to_skip(const Dialect& dialect, Index line) {
  std::vector<Index> lines;
  for (Index i = 1; i <= dialect.skipped_at_top; ++i) lines.push_back(i);
  lines.insert(lines.end(), dialect.skipped_lines.begin(), dialect.skipped_lines.end());
  lines.push_back(line);
  return fmt::format("set data.skip_rows to [{}]", fmt::join(lines, ","));
}

}  // namespace matchstick::detail
