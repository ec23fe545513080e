#include "core/src/table/table.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <numeric>

#include "core/src/table/cells.hpp"

namespace matchstick::detail {

std::string Field::spelling(double value) const {
  if (kind == Kind::text) return texts[static_cast<std::size_t>(value)];
  const auto spelt = spellings.find(value);
  return spelt != spellings.end() ? spelt->second : number_text(value);
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> names;
  std::ranges::transform(fields, std::back_inserter(names), &Field::name);
  return names;
}

std::string Table::place(Index row) const {
  if (lines.empty()) return fmt::format("{} row {}", source, first_row + row);
  const auto [run_row, run_line] = *std::prev(lines.upper_bound(row));
  return fmt::format("{} line {}", source, run_line + row - run_row);
}

std::string Table::place(Index row, Index column) const {
  return place(row) + ", " + column_name(column);
}

std::string Table::column_name(Index column) const {
  return "column " + (has_header ? in_quotes(fields[column].name) : fields[column].name);
}

Table Table::select_columns(std::span<const Index> chosen) const {
  Table part{source, has_header, rows, {}, storage, values, row_stride, lines, first_row};
  for (const Index column : chosen) part.fields.push_back(fields[column]);
  return part;
}

Table Table::slice_columns(Index first, Index end) const {
  const std::vector<Index> columns = all_rows(end);
  return select_columns(std::span(columns).subspan(first));
}

Table Table::slice_rows(Index first, Index end) const {
  Table part = *this;
  part.rows = end - first;
  part.first_row += first;
  std::visit([&](auto*& start) { start += first * row_stride; }, part.values);
  return part;
}

void Table::check_finite() const {
  if (holds_bytes()) return;
  std::visit(
      [&](const auto* all) {
        const auto* end = all + rows * row_stride;
        const auto* bad = std::find_if(all, end, [](auto value) { return std::isinf(value); });
        if (bad == end) return;
        reject("{}: {} is not a finite number",
               place((bad - all) / row_stride, (bad - all) % row_stride), *bad);
      },
      values);
}

void Table::mark_gaps(std::span<const double> marks) {
  if (marks.empty()) return;
  if (holds_bytes()) {  // A byte has no NaN to mark a gap with.
    const Table wider = blank_table<float>(rows, row_stride);
    std::copy_n(std::get<std::uint8_t*>(values), rows * row_stride, std::get<float*>(wider.values));
    storage = wider.storage;
    values = wider.values;
  }
  storage->allow_writes();
  const auto mark_in = [&]<class T>(T* all) {
    for (T* row = all; row != all + rows * row_stride; row += row_stride) {
      for (const Field& field : fields) {
        const auto is_it = [&](double mark) { return static_cast<T>(mark) == row[field.slot]; };
        if (field.kind == Kind::number && std::ranges::any_of(marks, is_it)) row[field.slot] = NAN;
      }
    }
  };
  if (std::holds_alternative<float*>(values)) {
    mark_in(std::get<float*>(values));
  } else {
    mark_in(std::get<double*>(values));
  }
}

std::vector<Field> numbered_fields(Index count) {
  std::vector<Field> fields;
  fields.reserve(count);
  for (Index i = 0; i < count; ++i) fields.push_back({fmt::to_string(i), i, i});
  return fields;
}

std::vector<Index> all_rows(Index count) {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Table table_of(ConstView view, std::string source,
               const std::optional<std::vector<std::string>>& missing) {
  if (view.device.is_cuda())
    reject("{} are on {}, but must be on the cpu", source, view.device.name());
  const auto copy_as = [&]<class T>(T /*type*/) {
    Table table = blank_table<T>(view.rows, view.columns);
    Stream stream(Device::cpu(), Threads{1});
    ops::convert(stream, {std::get<T*>(table.values), view.rows, view.columns}, view);
    return table;
  };
  Table table = view.scalar == Scalar::float32 ? copy_as(float{}) : copy_as(double{});
  table.source = std::move(source);
  table.check_finite();
  if (missing) table.mark_gaps(CellFormat('.', false, *missing).gap_numbers());
  return table;
}

}  // namespace matchstick::detail
