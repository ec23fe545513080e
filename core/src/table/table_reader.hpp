#pragma once

#include "core/src/table/csv.hpp"

namespace matchstick::detail {

/// A data file of any format, which is told from its first bytes. Text is read as it is asked for,
/// and an array at once.
class TableReader {
 public:
  /// A first row that has all the `expected_names` is a header.
  TableReader(const std::filesystem::path& file, const Dialect& dialect,
              std::span<const std::string> expected_names = {});

  const std::string& source() const { return source_; }
  bool has_header() const { return csv_ && *csv_->head().dialect.header; }
  const std::vector<std::string>& names() const { return names_; }
  Index columns() const { return std::ssize(names_); }
  /// Whether the rows may have this many columns, if empty ones at their ends count.
  bool may_have(Index count) const;
  /// What was given or found; absent for an array.
  std::optional<Dialect> dialect() const;

  /// The column of a name: the one spelt just so, or else the only one in another case.
  std::optional<Index> find(const std::string& name) const;
  /// The same, or an error that starts with `role`.
  Index position_of(const std::string& name, std::string_view role) const;

  /// See `CsvReader`.
  void keep_empty_rows() {
    if (csv_) csv_->keep_empty_rows();
  }
  Index empty_rows() const { return csv_ ? csv_->empty_rows() : 0; }
  /// Up to `max_rows` more rows, with a column for each request.
  Table read(std::span<const Request> requests, Index max_rows = INT64_MAX);
  /// Every row and column.
  Table read_all(Reading reading);

 private:
  Table read_array(std::span<const Request> requests, Index max_rows);

  std::string source_;
  std::unique_ptr<CsvReader> csv_;
  Table array_;
  std::vector<std::string> names_;
  std::multimap<std::string, Index> by_key_;
};

}  // namespace matchstick::detail
