#pragma once

#include <unordered_map>

#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// How to read a column.
enum class Reading : std::uint8_t {
  number,
  date,
  text,
  guess,     ///< as one of those three, by its cells
  label,     ///< as numbers, with their spellings, or as text
  verbatim,  ///< as text, with no gaps
};

/// The first readings are the kinds.
inline Reading reading_of(Kind kind) { return static_cast<Reading>(kind); }

struct Request {
  Index position = 0;
  Reading reading = Reading::guess;
};

/// Reads delimited text once, from start to end.
class CsvReader {
 public:
  CsvReader(InputFile file, const Dialect& dialect, std::span<const std::string> expected_names);

  const TableLayout& layout() const { return layout_; }
  /// Reads a line of only separators as a row of gaps, where it would be passed over.
  void keep_empty_rows() { records_.keep_empty_rows(); }
  /// How many of those have been read.
  Index empty_rows() const { return empty_rows_; }
  /// Up to `max_rows` more rows, with a column for each request.
  Table read(std::span<const Request> requests, Index max_rows);

 private:
  /// One column of the table that is being read.
  struct Column {
    Reading reading;
    bool unsettled = false;  ///< whether it is text only until all its cells are known
    bool whole = true;       ///< whether its numbers all are, so that they may be labels
    std::unordered_map<std::string, Index> codes;  ///< of its texts, or of such numbers as spelt
    std::vector<Index> counts;
    double sum = 0;

    /// The keys of `codes`, in the order they came.
    std::vector<std::string_view> cells() const;
  };

  Column start_column(const Request& request, Field& field) const;
  double text_value(std::string_view cell, std::string_view raw, Column& column,
                    Field& field) const;
  std::optional<double> value_of(std::string_view cell, Kind kind) const;
  void check_size(const Record& record) const;
  void check_decimal(const Record& record);
  void check_for_totals(const Record& record, const Table& table,
                        std::span<const Column> columns) const;
  void check_for_units(const Record& record) const;
  [[noreturn]] void reject_cell(const Table& table, Index row, Index column, std::string_view cell,
                                Kind kind, Reading reading) const;
  void settle(Table& table, Index index, Column& column) const;
  static void keep_spelling(std::string_view cell, double value, Column& column, Field& field);
  void find_twins(const Column& column, Field& field) const;

  Lines lines_;
  TableLayout layout_;
  Records records_;
  Index rows_read_ = 0;
  Index empty_rows_ = 0;
};

}  // namespace matchstick::detail
