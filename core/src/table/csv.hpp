#pragma once

#include "core/src/table/body.hpp"
#include "core/src/table/column_builder.hpp"
#include "core/src/table/subtotals.hpp"

namespace matchstick::detail {

/// Reads delimited text once, from start to end.
class CsvReader {
 public:
  CsvReader(InputFile file, Dialect dialect, std::span<const std::string> expected_names,
            const Notation& trained);

  const TableLayout& layout() const { return layout_; }
  /// Reads a line of only separators among the rows as a row of gaps.
  void keep_empty_rows() { body_.keep_empty_rows(); }
  /// How many of those have been read.
  Index empty_rows() const { return empty_rows_; }
  /// Reads up to `max_rows` more rows. Every call must have the same requests.
  Table read(std::span<const Request> requests, Index max_rows);
  /// How the file as a whole is written, as far as the rows so far show. It has no columns.
  Notation notation() const;
  /// What has been skipped or converted so far.
  std::vector<std::string> notes() const;

 private:
  /// The next record that holds no totals, or null at the end.
  const Record* next_row();
  void check_size(const Record& record) const;
  void look_for_decimal(const Record& record);
  void add_row(const Record& record, Table& table);
  std::string name_at(Index position) const;

  Lines lines_;
  TableLayout layout_;
  Body body_;
  Subtotals subtotals_{layout_};
  std::optional<char> trained_decimal_;
  std::vector<ColumnBuilder> columns_;
  Index rows_read_ = 0;
  Index empty_rows_ = 0;
  bool has_seen_mark_ = false;  ///< whether any number has had a point or a comma
};

}  // namespace matchstick::detail
