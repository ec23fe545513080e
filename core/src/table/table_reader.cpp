#include "core/src/table/table_reader.hpp"

#include <algorithm>

#include "core/src/table/arrays.hpp"
#include "layers/internal/options.hpp"

namespace matchstick::detail {

TableReader::TableReader(const std::filesystem::path& file, const Dialect& dialect,
                         std::span<const std::string> expected_names) {
  InputFile input(file);
  source_ = input.name();
  if (is_npy(input.start()) || is_idx(input.start())) {
    array_ = (is_npy(input.start()) ? parse_npy : parse_idx)(input.read_all(), source_);
    if (dialect.missing) array_.mark_gaps(CellFormat('.', false, *dialect.missing).gap_numbers());
    names_ = array_.names();
  } else {
    csv_ = std::make_unique<CsvReader>(std::move(input), dialect, expected_names);
    names_ = csv_->head().names;
  }
  for (Index i = 0; i < columns(); ++i) by_key_.emplace(name_key(names_[i]), i);
}

bool TableReader::may_have(Index count) const {
  return count >= columns() && count <= columns() + (csv_ ? csv_->head().spare_columns : 0);
}

std::optional<Dialect> TableReader::dialect() const {
  return csv_ ? std::optional(csv_->head().dialect) : std::nullopt;
}

std::optional<Index> TableReader::find(const std::string& name) const {
  const auto [first, end] = by_key_.equal_range(name_key(name));
  if (std::distance(first, end) == 1) return first->second;
  for (auto entry = first; entry != end; ++entry) {
    if (names_[entry->second] == normalized(name)) return entry->second;
  }
  return std::nullopt;
}

Index TableReader::position_of(const std::string& name, std::string_view role) const {
  const std::optional<Index> position = find(name);
  if (!position) reject_unknown(role, name, "a column of " + source_, names_);
  return *position;
}

Table TableReader::read(std::span<const Request> requests, Index max_rows) {
  Table table = csv_ ? csv_->read(requests, max_rows) : read_array(requests, max_rows);
  for (Field& field : table.fields) {
    field.categorical = requests[&field - table.fields.data()].reading == Reading::text;
  }
  return table;
}

Table TableReader::read_array(std::span<const Request> requests, Index max_rows) {
  std::vector<Index> positions;
  std::ranges::transform(requests, std::back_inserter(positions), &Request::position);
  const Index rows = std::min(max_rows, array_.rows);
  Table table = array_.select_columns(positions).slice_rows(0, rows);
  array_ = array_.slice_rows(rows, array_.rows);
  return table;
}

Table TableReader::read_all(Reading reading) {
  std::vector<Request> requests;
  requests.reserve(columns());
  for (Index i = 0; i < columns(); ++i) requests.push_back({i, reading});
  return read(requests);
}

}  // namespace matchstick::detail
