#include "core/src/table/csv.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/table/column_statistics.hpp"

namespace matchstick::detail {
namespace {

constexpr std::size_t max_spellings = 10'000;

bool says_total(const Record& record) {
  for (Index i = 0; i < record.size(); ++i) {
    constexpr std::size_t longest = 12;
    std::string word = record[i].size() <= longest ? name_key(record[i]) : "";
    if (word.ends_with(':')) word.pop_back();
    if (word == "total" || word == "totals" || word == "grand total" || word == "sum") return true;
  }
  return false;
}

}  // namespace

CsvReader::CsvReader(InputFile file, const Dialect& dialect,
                     std::span<const std::string> expected_names)
    : lines_(std::move(file), dialect.encoding),
      layout_(detect_layout(lines_, dialect, expected_names)),
      records_(lines_, layout_.dialect) {
  lines_.forget();
  if (*layout_.dialect.header) records_.next();
}

std::vector<std::string_view> CsvReader::Column::cells() const {
  std::vector<std::string_view> cells(codes.size());
  for (const auto& [cell, code] : codes) cells[code] = cell;
  return cells;
}

CsvReader::Column CsvReader::start_column(const Request& request, Field& field) const {
  if (request.reading != Reading::guess && request.reading != Reading::label) {
    field.kind = request.reading == Reading::number ? Kind::number
                 : request.reading == Reading::date ? Kind::date
                                                    : Kind::text;
    return {request.reading};
  }
  std::unordered_map<std::string_view, Index> counts;
  for (const Record& record : layout_.sample) {
    if (request.position < record.size()) ++counts[record[request.position]];
  }
  ColumnStatistics statistics(layout_.format);
  for (const auto& [cell, count] : counts) statistics.add(cell, count);
  field.kind = statistics.kind().value_or(Kind::text);
  if (field.kind == Kind::date && request.reading == Reading::label) field.kind = Kind::text;
  return {request.reading, field.kind == Kind::text};
}

Table CsvReader::read(std::span<const Request> requests, Index max_rows) {
  Table table = blank_table<double>(0, std::ssize(requests));
  table.source = lines_.source();
  table.has_header = *layout_.dialect.header;
  std::vector<Column> columns;
  for (Field& field : table.fields) {
    field.position = requests[field.slot].position;
    field.name = field.position < std::ssize(layout_.names) ? layout_.names[field.position]
                                                            : fmt::to_string(field.position);
    columns.push_back(start_column(requests[field.slot], field));
  }

  const bool points = layout_.dialect.decimal == '.';
  for (Index line = -1; table.rows < max_rows; ++table.rows, ++rows_read_) {
    const Record* record = records_.next();
    if (record == nullptr) break;
    if (record->line != line + 1) table.lines[table.rows] = record->line;
    line = record->line;
    if (records_.at_last()) check_for_totals(*record, table, columns);
    empty_rows_ += record->size() == 0 ? 1 : 0;
    check_size(*record);
    check_decimal(*record);
    auto* out = reinterpret_cast<double*>(table.storage->extend(columns.size() * sizeof(double)));
    for (Field& field : table.fields) {
      Column& column = columns[field.slot];
      const std::string_view cell = (*record)[field.position];
      if (field.kind == Kind::text) {
        *out++ = text_value(cell, record->raw(field.position), column, field);
        continue;
      }
      // Most cells are plain numbers, so that is tried first, and inline.
      double value = points && field.kind == Kind::number ? number_in(cell).value_or(NAN) : NAN;
      if (std::isnan(value)) {
        const std::optional<double> other = value_of(cell, field.kind);
        if (!other && rows_read_ == empty_rows_) check_for_units(*record);
        if (!other) reject_cell(table, table.rows, field.slot, cell, field.kind, column.reading);
        value = *other;
      }
      *out++ = value;
      if (std::isnan(value)) continue;
      column.sum += value;
      if (column.reading == Reading::label) keep_spelling(cell, value, column, field);
    }
  }
  table.values = reinterpret_cast<double*>(table.storage->data());
  for (Index i = 0; i < table.columns(); ++i) {
    if (columns[i].unsettled) settle(table, i, columns[i]);
    find_twins(columns[i], table.fields[i]);
  }
  table.mark_gaps(layout_.format.gap_numbers());
  return table;
}

/// NaN for a gap, and absent for a cell that is not of the kind.
std::optional<double> CsvReader::value_of(std::string_view cell, Kind kind) const {
  const std::optional<double> value =
      kind == Kind::date ? date_in(cell) : layout_.format.number(cell);
  return value || !layout_.format.is_gap(cell) ? value : NAN;
}

double CsvReader::text_value(std::string_view cell, std::string_view raw, Column& column,
                             Field& field) const {
  const bool verbatim = column.reading == Reading::verbatim;
  if (!verbatim && layout_.format.is_gap(cell)) {
    if (raw != cell) field.raw_cells.try_emplace(std::string(raw), NAN);
    return NAN;
  }
  const auto [entry, is_new] = column.codes.try_emplace(std::string(cell), field.texts.size());
  const Index code = entry->second;
  if (is_new) {
    // A number is kept in a form that doesn't depend on this file's dialect.
    const std::optional<double> value = verbatim ? std::nullopt : layout_.format.number(cell);
    field.texts.push_back(value && value != number_in(cell) ? number_text(*value) : entry->first);
    column.counts.push_back(0);
  }
  if (!verbatim && raw != field.texts[code]) field.raw_cells.try_emplace(std::string(raw), code);
  ++column.counts[code];
  return static_cast<double>(code);
}

void CsvReader::keep_spelling(std::string_view cell, double value, Column& column, Field& field) {
  if (field.spellings.size() < max_spellings && number_in(cell)) {
    field.spellings.try_emplace(value, cell);
  }
  column.whole = column.whole && value == std::trunc(value);
  if (column.whole && column.codes.size() < max_spellings) {
    column.codes.try_emplace(std::string(cell), column.codes.size());
  }
}

void CsvReader::find_twins(const Column& column, Field& field) const {
  if (column.reading != Reading::text && !(column.reading == Reading::label && column.whole))
    return;
  std::map<double, std::string_view> firsts;
  for (const std::string_view cell : column.cells()) {
    const std::optional<double> value = layout_.format.number(cell);
    if (!value || std::abs(*value) >= 0x1p53 || layout_.format.is_gap(cell)) continue;
    const auto [first, is_new] = firsts.try_emplace(*value, cell);
    if (!is_new) field.twins.emplace_back(first->second, cell);
  }
}

/// Makes numbers or dates of a column whose first rows were empty or misleading.
void CsvReader::settle(Table& table, Index index, Column& column) const {
  ColumnStatistics statistics(layout_.format);
  const std::vector<std::string_view> cells = column.cells();
  for (std::size_t code = 0; code < cells.size(); ++code)
    statistics.add(cells[code], column.counts[code]);
  const Kind kind = statistics.kind().value_or(Kind::number);
  if (kind == Kind::text || (kind == Kind::date && column.reading == Reading::label)) return;
  for (Index row = 0; row < table.rows; ++row) {
    double& stored = std::get<double*>(table.values)[row * table.row_stride + index];
    if (std::isnan(stored)) continue;
    const std::string_view cell = cells[static_cast<std::size_t>(stored)];
    const std::optional<double> value = value_of(cell, kind);
    if (!value) reject_cell(table, row, index, cell, kind, column.reading);
    stored = *value;
    column.whole = column.whole && stored == std::trunc(stored);
  }
  table.fields[index].kind = kind;
  table.fields[index].texts.clear();
  table.fields[index].raw_cells.clear();
}

void CsvReader::check_size(const Record& record) const {
  const Index width = std::ssize(layout_.names);
  if (record.size() == 0 || (record.size() >= width && record.filled() <= width)) return;
  reject("{} line {}: expected {} fields, found {}{}", lines_.source(), record.line, width,
         record.size() < width ? record.size() : record.filled(),
         rows_read_ == 0 ? "; see data.delimiter, and data.skip_rows for lines above the table"
         : records_.at_last()
             ? "; if it is a footer, " + advice_to_skip(layout_.dialect, Dialect::last_row)
             : "");
}

/// Among semicolons, 1.234 stays in doubt until some number has shown the decimal mark.
void CsvReader::check_decimal(const Record& record) {
  if (layout_.decimal_is_known || layout_.dialect.delimiter != ';' ||
      record.text.find('.') == std::string::npos) {
    return;
  }
  layout_.decimal_is_known = find_decimal({&record, 1}, ';', lines_.source()) == '.';
}

/// The last row is one of totals if it alone says so, or if most of its numbers are sums.
void CsvReader::check_for_totals(const Record& record, const Table& table,
                                 std::span<const Column> columns) const {
  constexpr Index min_rows_for_sums = 10;  // fewer could add up by chance
  Index numbers = 0;
  Index sums = 0;
  for (const Field& field : table.fields) {
    if (field.kind != Kind::number || field.position >= record.size()) continue;
    const double value = layout_.format.number(record[field.position]).value_or(0);
    if (value == 0 || std::abs(value) == 1) continue;
    ++numbers;
    sums += std::abs(value - columns[field.slot].sum) <= 1e-6 * std::abs(value) ? 1 : 0;
  }
  const bool adds_up = table.rows >= min_rows_for_sums && sums >= 2 && 2 * sums > numbers;
  const auto also_says_it = [&](const Record& other) {
    return other.line != record.line && says_total(other);
  };
  if (adds_up || (rows_read_ > 1 && says_total(record) &&
                  std::ranges::none_of(layout_.sample, also_says_it))) {
    reject(
        "{} line {}: looks like a row of totals; {} to leave it out, or move it up if it is data",
        lines_.source(), record.line, advice_to_skip(layout_.dialect, Dialect::last_row));
  }
}

void CsvReader::check_for_units(const Record& record) const {
  for (Index i = 0; i < record.size(); ++i) {
    if (layout_.format.number(record[i])) return;
  }
  if (layout_.sample.size() < 2 || record.size() < 2) return;
  reject(
      "{} line {}: has no numbers, so it looks like a row of units or a second header; {} to "
      "leave it out",
      lines_.source(), record.line, advice_to_skip(layout_.dialect, record.line));
}

void CsvReader::reject_cell(const Table& table, Index row, Index column, std::string_view cell,
                            Kind kind, Reading reading) const {
  const std::string start = table.place(row, column) + ": " + in_quotes(cell);
  const bool in_another_style =
      CellFormat('.', true).number(cell) || CellFormat(',', true).number(cell);
  if (kind == Kind::number && in_another_style) {
    reject(R"({} is not a number with the decimal mark "{}"; correct it, or set data.decimal)",
           start, *layout_.dialect.decimal);
  }
  reject("{} is not {}; {}{}", start, kind == Kind::date ? "a date such as 2024-01-31" : "a number",
         kind == Kind::number && resembles_number(cell)
             ? "write it with no unit or currency and a plain minus in front"
             : "correct it, or list it in data.missing",
         reading == Reading::guess   ? "; or name the column in data.categorical or data.ignore"
         : reading == Reading::label ? "; or set data.task to classification"
                                     : "");
}

}  // namespace matchstick::detail
