#include "core/src/table/table_reader.hpp"

#include <algorithm>

#include "core/src/table/arrays.hpp"
#include "core/src/table/other_formats.hpp"

namespace matchstick::detail {

TableReader::TableReader(const Source& source, const Dialect& dialect,
                         std::span<const std::string> expected_names, const Notation& trained) {
  if (!source.frame) {
    open(source.path, dialect, expected_names, trained);
    return;
  }
  frame_.emplace(source.frame, dialect, trained);
  source_ = source.frame->source;
  names_ = {frame_->names(), "a column of " + source_};
  unread_.has_header = source.frame->has_names;
}

void TableReader::open(const std::filesystem::path& file, const Dialect& dialect,
                       std::span<const std::string> expected_names, const Notation& trained) {
  InputFile input(file);
  source_ = input.name();
  if (is_npy(input.start()) || is_idx(input.start())) {
    Table array = (is_npy(input.start()) ? parse_npy : parse_idx)(input.read_all(), source_);
    if (dialect.missing) array.mark_gaps(CellFormat('.', false, *dialect.missing).gap_numbers());
    names_ = {array.names(), "a column of " + source_};
    unread_ = std::move(array);
    return;
  }
  reject_other_formats(input.start(), source_);
  csv_ = std::make_unique<CsvReader>(std::move(input), dialect, expected_names, trained);
  names_ = {csv_->layout().names, "a column of " + source_};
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
  if (frame_ && !unread_.storage) unread_ = frame_->read(requests);
  const Index rows = std::min(max_rows, unread_.rows);
  Table table = unread_.slice_rows(0, rows);
  unread_ = unread_.slice_rows(rows, unread_.rows);
  if (frame_) return table;
  std::vector<Index> positions;
  std::ranges::transform(requests, std::back_inserter(positions), &Request::position);
  return table.select_columns(positions);
}

std::vector<Request> TableReader::request_all(Reading reading) const {
  std::vector<Request> requests;
  requests.reserve(columns());
  for (Index i = 0; i < columns(); ++i) requests.push_back({i, reading});
  return requests;
}

}  // namespace matchstick::detail
