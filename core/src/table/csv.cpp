#include "core/src/table/csv.hpp"

#include <algorithm>

#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/totals.hpp"

namespace matchstick::detail {

CsvReader::CsvReader(InputFile file, Dialect dialect, std::span<const std::string> expected_names,
                     const Notation& trained)
    : lines_(std::move(file),
             dialect.encoding.value_or(trained.encoding.value_or(Dialect::usual_encoding))),
      layout_(detect_layout(lines_, std::move(dialect), expected_names, trained)),
      body_(lines_, layout_),
      trained_decimal_(trained.decimal) {
  layout_.dialect.encoding = lines_.encoding();
  lines_.forget();
}

std::string CsvReader::name_at(Index position) const {
  return position < std::ssize(layout_.names) ? layout_.names[position] : fmt::to_string(position);
}

Table CsvReader::read(std::span<const Request> requests, Index max_rows) {
  Table table = blank_table<double>(0, std::ssize(requests));
  table.source = layout_.source;
  table.has_header = *layout_.dialect.header;
  columns_.reserve(requests.size());
  for (Field& field : table.fields) {
    field.position = requests[field.slot].position;
    field.name = name_at(field.position);
    if (columns_.size() < requests.size()) {
      columns_.emplace_back(requests[field.slot], layout_.format, layout_.dialect.date_order,
                            layout_.sample);
    }
  }

  for (Index line = -1; table.rows < max_rows; ++table.rows, ++rows_read_) {
    const Record* record = next_row();
    if (record == nullptr) break;
    if (record->line != line + 1) table.lines[table.rows] = record->line;
    line = record->line;
    empty_rows_ += record->size() == 0 ? 1 : 0;
    check_size(*record);
    if (!has_seen_mark_) look_for_decimal(*record);
    add_row(*record, table);
  }
  table.values = reinterpret_cast<double*>(table.storage->data());
  settle_columns(columns_, table);
  table.mark_gaps(layout_.format.gap_numbers());
  return table;
}

const Record* CsvReader::next_row() {
  while (const Record* record = body_.next()) {
    if (record->size() == 0) return record;
    const bool is_subtotal = subtotals_.is_subtotal(*record, columns_, rows_read_);
    if (body_.is_at_end() &&
        (is_subtotal || is_summary_row(*record, columns_, rows_read_, layout_))) {
      body_.skip_rest("totals or averages");
    } else if (is_subtotal) {
      body_.skip_latest("a subtotal");
    } else {
      return record;
    }
  }
  subtotals_.finish(columns_, rows_read_);
  return nullptr;
}

void CsvReader::add_row(const Record& record, Table& table) {
  auto* const row =
      reinterpret_cast<double*>(table.storage->extend(columns_.size() * sizeof(double)));
  double* next = row;
  try {
    for (ColumnBuilder& column : columns_) {
      *next = column.add(record, table.rows);
      ++next;
    }
  } catch (const InputError& error) {
    const bool may_be_units =
        rows_read_ == 0 && record.size() > 1 && layout_.body.fit(record).values == 0;
    reject("{}: {}{}", table.place(table.rows, next - row), error.what(),
           may_be_units
               ? "; if the line holds units, " + advice_to_skip(layout_.dialect, record.line)
               : "");
  }
}

void CsvReader::check_size(const Record& record) const {
  const Index width = std::ssize(layout_.names);
  if (record.size() == width || record.size() == 0 ||
      (record.size() > width && record.filled() <= width))
    return;
  reject("{} line {}: expected {} fields, found {}{}", layout_.source, record.line, width,
         record.size() < width ? record.size() : record.filled(),
         rows_read_ == 0 ? "; see data.delimiter, and data.skip_rows for lines above the table"
         : body_.is_at_end()
             ? "; if it is a footer, " + advice_to_skip(layout_.dialect, Dialect::last_row)
             : "");
}

/// If the first rows have only whole numbers, the first number with a mark settles the file.
void CsvReader::look_for_decimal(const Record& record) {
  const auto has = [&](char c) { return record.text.find(c) != std::string::npos; };
  if (!has('.') && !has(layout_.dialect.delimiter == ',' ? '"' : ',')) return;
  const auto has_mark = [](std::string_view text) {
    return std::ranges::any_of(text, [](char c) { return c == '.' || c == ','; });
  };
  for (const ColumnBuilder& column : columns_) {
    if (!column.may_hold_numbers() || !has_mark(record[column.position()])) continue;
    const std::string_view cell = record[column.position()];
    const std::optional<Amount> amount = split_amount(cell);
    if (!amount || !has_mark(amount->digits)) continue;
    has_seen_mark_ = true;
    if (layout_.decimal_is_known) return;
    Record number = split_at(amount->has_sure_unit() ? cell : amount->digits, '\n');
    number.line = record.line;
    layout_.take_decimal(
        find_decimal({&number, 1}, *layout_.dialect.delimiter, trained_decimal_, layout_.source));
  }
}

Notation CsvReader::notation() const {
  const bool is_utf8 = is_listed(lines_.encoding(), " utf-8 utf8 ");
  return {.encoding = is_utf8 ? std::nullopt : layout_.dialect.encoding,
          .decimal = has_seen_mark_ ? layout_.dialect.decimal : std::nullopt,
          .repeats_names = !layout_.repeated_names.empty()};
}

std::vector<std::string> CsvReader::notes() const {
  std::vector<std::string> notes = body_.skipped().notes(layout_.source);
  const auto note = [&](std::string_view what, std::vector<std::string> items) {
    if (!items.empty())
      notes.push_back(
          fmt::format("{}: {}: {}", layout_.source, what, brief_list(std::move(items))));
  };
  if (layout_.has_row_names)
    note("the header is one name short, so the first column is taken for row names",
         {layout_.names[0]});
  note("added .1, .2 and so on to the repeated names", layout_.repeated_names);
  std::vector<std::string> conversions;
  for (const ColumnBuilder& column : columns_) {
    const std::string conversion = column.conversion();
    if (!conversion.empty())
      conversions.push_back(fmt::format("{} ({})", name_at(column.position()), conversion));
  }
  note("converted", std::move(conversions));
  return notes;
}

}  // namespace matchstick::detail
