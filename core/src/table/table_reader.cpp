#include "core/src/table/table_reader.hpp"

#include <algorithm>

#include "core/src/table/arrays.hpp"
#include "core/src/table/other_formats.hpp"

namespace matchstick::detail {

TableReader::TableReader(const std::filesystem::path& file, const Dialect& dialect,
                         std::span<const std::string> expected_names, const Notation& trained) {
  InputFile input(file);
  source_ = input.name();
  if (is_npy(input.start()) || is_idx(input.start())) {
    Table array = (is_npy(input.start()) ? parse_npy : parse_idx)(input.read_all(), source_);
    if (dialect.missing) array.mark_gaps(CellFormat('.', false, *dialect.missing).gap_numbers());
    hold(std::move(array));
    return;
  }
  reject_other_formats(input.start(), source_);
  csv_ = std::make_unique<CsvReader>(std::move(input), dialect, expected_names, trained);
  names_ = {csv_->layout().names, "a column of " + source_};
}

void TableReader::hold(Table columns) {
  source_ = columns.source;
  names_ = {columns.names(), "a column of " + source_};
  unread_ = std::move(columns);
}

bool TableReader::may_have(Index count) const {
  return count >= columns() && count <= columns() + (csv_ ? csv_->layout().spare_columns : 0);
}

std::optional<Dialect> TableReader::dialect() const {
  return csv_ ? std::optional(csv_->layout().dialect) : std::nullopt;
}

Table TableReader::read(std::span<const Request> requests, Index max_rows) {
  Table table = csv_ ? csv_->read(requests, max_rows) : take_rows(requests, max_rows);
  for (Field& field : table.fields) {
    field.categorical = requests[&field - table.fields.data()].reading == Reading::text;
  }
  return table;
}

Table TableReader::take_rows(std::span<const Request> requests, Index max_rows) {
  std::vector<Index> positions;
  std::ranges::transform(requests, std::back_inserter(positions), &Request::position);
  const Index rows = std::min(max_rows, unread_.rows);
  Table table = unread_.select_columns(positions).slice_rows(0, rows);
  unread_ = unread_.slice_rows(rows, unread_.rows);
  for (Index i = 0; i < table.columns(); ++i) {
    const bool needs_numbers =
        requests[i].reading == Reading::number || requests[i].reading == Reading::date;
    if (needs_numbers && table.fields[i].kind == Kind::text) {
      reject("{}: {} holds text, where numbers or dates are needed", source_, table.column_name(i));
    }
  }
  return table;
}

std::vector<Request> TableReader::request_all(Reading reading) const {
  std::vector<Request> requests;
  requests.reserve(columns());
  for (Index i = 0; i < columns(); ++i) requests.push_back({i, reading});
  return requests;
}

}  // namespace matchstick::detail
